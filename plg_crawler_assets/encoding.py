"""Turning the bytes of a file that someone saved into text.

No detector is right about every short file, so the choice is kept to what people here save:
UTF-8, UTF-16 from PowerShell and Excel's "Unicode text", and cp932 from Japanese Windows.
"""

from typing import NamedTuple

_USUAL = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932"]


class Decoded(NamedTuple):
    text: str
    encoding: str  # the name of a Python codec


def decode(content: bytes) -> Decoded | None:
    """As UTF-8, UTF-16 or cp932, without any byte order mark. None where it is none of them."""
    import chardet  # it is large, and many commands read no file

    encoding = chardet.detect(
        content,
        include_encodings=_USUAL,
        # A word or two of cp932 is too little for the detector to recognise.
        no_match_encoding="cp932",
        # The only value that is not ASCII may be the last.
        max_bytes=len(content) + 1,
        compat_names=False,
    )["encoding"]
    # The detector takes a short ASCII file with a control character in it for binary data.
    if encoding is None and b"\0" not in content:
        encoding = "utf-8"
    try:
        return Decoded(content.decode(encoding), encoding) if encoding else None
    except UnicodeError:
        return None
