"""Numbers as shops print them."""

import re
from decimal import Decimal

_NARROW = str.maketrans("０１２３４５６７８９，．－−", "0123456789,.--")
# A large unit multiplies all that stands before it, back to the last large one: 1億2千万.
_SMALL = {"百": 100, "千": 1000}
_LARGE = {"万": 10**4, "億": 10**8, "兆": 10**12, "k": 10**3, "K": 10**3, "M": 10**6}
_DIGITS = "[0-9]+(?:[,.][0-9]+)*"
_UNITS = "(?:[百千][万億兆]?|[万億兆])"
# A hyphen that follows a letter or a digit joins words, and is no minus sign.
_AMOUNT = re.compile(
    rf"((?<!\w)-[¥￥$]?)?((?:(?<![\w.])\.)?{_DIGITS}(?:{_UNITS}{_DIGITS})*"
    rf"(?:{_UNITS}|[kKM](?![A-Za-z]))?)"
)
_PART = re.compile("([0-9,.]+)([百千]?)([^0-9,.]?)")
_PLAIN = re.compile(r"([0-9]{1,3}(,[0-9]{3}){1,5}|[0-9]{0,18})(\.[0-9]{1,18})?")
_ONE_OR_TWO = re.compile(r"[0-9]{1,3}(,?\s|['’])[0-9]{3}(?![0-9])")


def read_number(text: str) -> int | float | None:
    """The first number in `text`. None if there is none, or it could be read in two ways."""
    text = text.translate(_NARROW)
    found = _AMOUNT.search(text)
    if found is None or _ONE_OR_TWO.match(text, found.start(2)):
        return None
    total = group = Decimal(0)
    for digits, small, large in _PART.findall(found[2]):
        if not _PLAIN.fullmatch(digits):
            return None
        group += Decimal(digits.replace(",", "")) * _SMALL.get(small, 1)
        if large:
            total, group = total + group * _LARGE[large], Decimal(0)
    total = -(total + group) if found[1] else total + group
    return int(total) if total == int(total) else float(total)
