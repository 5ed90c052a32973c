"""A URL's query in a site's own encoding, as a browser writes it."""

from functools import cache
from itertools import product

from w3lib.encoding import to_unicode

# Python's codecs for these two lack characters such as ① and 髙, or spell them as no browser does.
_LEAD_BYTES = {
    "cp932": [*range(0x81, 0xA0), *range(0xE0, 0xED), *range(0xFA, 0xFD)],
    "euc_jp": [*range(0xA1, 0xFF)],
}


def query_bytes(text: str, codec: str, stand_in: str) -> bytes:
    """`stand_in` is formatted with the number of a character that the encoding lacks."""
    if codec.startswith("utf") or codec == "replacement":
        return text.encode()
    pairs = _pairs(codec) if codec in _LEAD_BYTES else {}
    return b"".join(pairs.get(each) or _encoded(each, codec, stand_in) for each in text)


def _encoded(character: str, codec: str, stand_in: str) -> bytes:
    try:
        return character.encode(codec)
    except UnicodeEncodeError:
        character.encode()  # A lone surrogate is an error in every encoding.
        return stand_in.format(ord(character)).encode()


@cache
def _pairs(codec: str) -> dict[str, bytes]:
    """The browser's decoder, turned round. Of two spellings, the first counts."""
    found: dict[str, bytes] = {}
    for pair in map(bytes, product(_LEAD_BYTES[codec], range(0x40, 0xFF))):
        if "\ufffd" not in (character := to_unicode(pair, codec)):
            found.setdefault(character, pair)
    return found
