"""Turning the bytes of a file that someone saved into text."""

from typing import NamedTuple

from charset_normalizer import from_bytes

_USUAL = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp932"]


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(content: bytes) -> Decoded | None:
    """As UTF-8, UTF-16 or cp932, without any byte order mark. None where it is none of them."""
    match = from_bytes(content, cp_isolation=_USUAL, threshold=1).best()
    return None if match is None else Decoded(str(match), match.encoding)
