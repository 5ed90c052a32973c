"""Opening a wishlist file, and reading it where it is CSV or TSV."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.encoding import decode
from plg_crawler_assets.importer.sheets import (
    HEADER_LINES,
    MAX_BYTES,
    MAX_ROWS,
    TOO_LARGE,
    TOO_LONG,
    Header,
    Layout,
    Line,
    ReadAs,
    Sheet,
    Unusable,
    find_header,
    no_header,
)

_DELIMITERS = ",\t;|"
_LONGEST_LINE = 2**20
_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_SAMPLES = 3
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding"
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "a legacy .xls or a workbook with a password",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"SQLite format 3": "a database",
    b"<?xml": "XML",
    b"<html": "a web page",
    b"<!DOCTYPE": "a web page",
}


def read_sheet(path: Path, layout: Layout, sheet: str | None, encoding: str | None) -> Sheet:
    """The file's rows. Its content tells its kind, since its name often says otherwise."""
    content = _content(path)
    if content.startswith(b"PK\x03\x04"):
        # openpyxl takes a tenth of a second to load, which a text file need not wait for.
        from plg_crawler_assets.importer.workbook import read_workbook

        return read_workbook(content, layout, sheet)
    for signature, kind in _OTHER_KINDS.items():
        if content.startswith(signature):
            raise SyncError(f"The file is {kind}. Save the wishlist as CSV, TSV or plain xlsx.")
    if not content:
        raise SyncError("The file is empty.")
    if sheet is not None:
        raise UsageError("--sheet goes only with an xlsx file.")
    return _read_delimited(content, layout, encoding)


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SyncError(TOO_LARGE)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise SyncError(TOO_LARGE)
    return content


def _read_delimited(content: bytes, layout: Layout, encoding: str | None) -> Sheet:
    # Ctrl-Z, with which some old Windows programs end a file.
    if content.endswith(b"\n\x1a"):
        content = content[:-1]
    encoding = _named_encoding(content, encoding) if encoding else _usual_encoding(content)
    text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    last_line = _count_lines(text)
    text.seek(0)
    top = [line.lstrip("\ufeff") for line in islice(text, HEADER_LINES)]
    found = [
        (header, delimiter)
        for delimiter in _DELIMITERS
        if (header := find_header(_each_alone(top, delimiter), layout))
    ]
    if not found:
        raise no_header(layout)
    header, delimiter = max(found, key=lambda each: (len(each[0].positions), len(each[0].cells)))
    if last_line - header.line > MAX_ROWS:
        raise SyncError(TOO_LONG)
    read_as = None
    if codecs.lookup(encoding).name not in _UTF8:
        lines = chain(_records(text, delimiter, header), _each_alone(top[: header.line], delimiter))
        read_as = ReadAs(encoding, _samples(lines, header))
    return Sheet(header, _records(text, delimiter, header), last_line, read_as)


def _usual_encoding(content: bytes) -> str:
    if decoded := decode(content):
        return decoded.encoding
    raise SyncError(
        f"The file is not text in UTF-8, UTF-16 or cp932. {_ADVICE} (such as euc_jp or cp1252)."
    )


def _named_encoding(content: bytes, name: str) -> str:
    """The codec that --encoding names, once all of the file is known to fit it."""
    try:
        # What Windows calls Shift_JIS has more characters than Python's codec of that name.
        encoding = "cp932" if codecs.lookup(name).name == "shift_jis" else name
        io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except LookupError:
        raise UsageError(f"--encoding={name} is not a known text encoding.") from None
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].decode(encoding, "replace").count("\n") + 1
        raise SyncError(f"Line {line} is not {encoding} text. {_ADVICE}.") from None
    return encoding


def _samples(lines: Iterable[Line], header: Header) -> list[str]:
    """The first few different values that are not ASCII, from stored columns before others."""
    stored: list[str] = []
    others: list[str] = []
    for number, cells in lines:
        for at, cell in enumerate(cells):
            is_stored = number > header.line and at in header.positions.values()
            found = stored if is_stored else others
            if not cell.isascii() and cell not in found and len(found) < _SAMPLES:
                found.append(cell)
        if len(stored) == _SAMPLES:
            break
    return list(dict.fromkeys(stored + others))[:_SAMPLES]


def _count_lines(text: io.TextIOWrapper) -> int:
    feeds, returns, last = 0, 0, ""
    while chunk := text.read(_LONGEST_LINE):
        if len(chunk) == _LONGEST_LINE and "\n" not in chunk and "\r" not in chunk:
            raise SyncError("The file has a line of over a million characters: it is no wishlist.")
        feeds, returns, last = feeds + chunk.count("\n"), returns + chunk.count("\r"), chunk[-1]
        if max(feeds, returns) > MAX_ROWS + HEADER_LINES:
            raise SyncError(TOO_LONG)
    return max(feeds, returns) + (last not in "\r\n")


def _each_alone(lines: Iterable[str], delimiter: str) -> Iterator[Line]:
    """So that a stray quote in a title cannot swallow the header."""
    for number, line in enumerate(lines, start=1):
        yield number, next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _records(text: io.TextIOWrapper, delimiter: str, header: Header) -> Iterator[Line]:
    """The rows below the header. One that cannot be parsed does not stop the rest."""
    text.seek(0)
    lines = islice(text, header.line, None)
    # Where the header has a space after each delimiter, that space is no part of a keyword.
    spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    first = header.line + 1
    width, number = len(header.cells), first
    while True:
        try:
            for cells in reader:
                if len(cells) > width and "".join(cells[width:]).strip():
                    cause = f"it has more cells than the header; quote a value with {delimiter!r}"
                    yield number, Unusable(cause)
                else:
                    yield number, cells
                number = first + reader.line_num
            return
        except csv.Error as error:
            last = first + reader.line_num - 1
            reach = f", up to line {last}" if last > number else ""
            if "field limit" in str(error) and not reach:
                yield number, Unusable("a cell is far too long")
            else:
                yield number, Unusable(f'a quote (") is unclosed or not doubled{reach}')
            number = last + 1
