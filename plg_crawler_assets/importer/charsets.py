"""Finding a text file's encoding. A wrong guess would store nonsense, so doubt is an error."""

import codecs
import io
import re

from plg_crawler_assets.domain.errors import SyncError, UsageError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_STEP = 2**20
# cp932 text almost always has one of these bytes: they begin all kana and the common kanji.
_CP932_LEAD = re.compile(rb"[\x81-\x90\x98-\x9f]|[\x91-\x97][\x80-\xfc]")
_ACCENT = re.compile(rb"(?<![\x80-\xff])[A-Za-z][\x92\xe0-\xff]|[\xe0-\xff][a-z]{2}")
_EUC_KANA = re.compile(rb"(?:[\xa4\xa5][\xa1-\xf6]){2}")
_UTF8_JAPANESE = re.compile(rb"(?:[\xe3-\xe9][\x80-\xbf]{2}){3}")
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding"


def encoding_of(content: bytes, named: str | None) -> str:
    """An encoding in which all of `content` can be read."""
    encoding = _known(named) if named else _declared(content)
    broken_at = _first_fault(content, encoding or "utf-8")
    if broken_at is None:
        return encoding or "utf-8"
    if encoding or _UTF8_JAPANESE.search(content, 0, broken_at):
        encoding = encoding or "utf-8"
        line = content[:broken_at].decode(encoding, "replace").count("\n") + 1
        raise SyncError(f"Line {line} is not {encoding} text. {_ADVICE}.")
    foreign = not _CP932_LEAD.search(content) and (
        _ACCENT.search(content) or (_EUC_KANA.search(content) and _reads(content, "euc_jp"))
    )
    if foreign or not _reads(content, "cp932"):
        raise SyncError(
            f"The file is not text in UTF-8, UTF-16 or cp932. {_ADVICE} (such as euc_jp or cp1252)."
        )
    return "cp932"


def _known(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise UsageError(f"--encoding={name} is not a known text encoding.") from None
    # What Windows calls Shift_JIS has more characters than Python's codec of that name.
    return "cp932" if codecs.lookup(name).name == "shift_jis" else name


def _declared(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    head = content[:4096]
    # With no mark, UTF-16 shows in the zero bytes of the header's ASCII.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) >= 5:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "iso2022_jp" if b"\x1b$B" in content and content.isascii() else None


def _reads(content: bytes, encoding: str) -> bool:
    return _first_fault(content, encoding) is None


def _first_fault(content: bytes, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    for at in range(0, len(content), _STEP):
        try:
            decoder.decode(content[at : at + _STEP], final=at + _STEP >= len(content))
        except UnicodeError as error:
            return at + int(getattr(error, "start", 0))
    return None
