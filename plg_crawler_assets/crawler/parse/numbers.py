"""Numbers as shops print them."""

import re
from decimal import Decimal

_NARROW = str.maketrans("０１２３４５６７８９，．－−", "0123456789,.--")
_UNITS = {"億": 10**8, "万": 10**4, "千": 10**3, "": 1}
_DIGITS = "[0-9]+(?:[,.][0-9]+)*"
# A hyphen that follows a letter or a digit joins words, and is no minus sign.
_AMOUNT = re.compile(
    rf"((?<!\w)-[¥￥$]?)?((?:(?<![\w.])\.)?{_DIGITS}(?:[億万千]{_DIGITS})*[億万千]?)"
)
_PART = re.compile("([^億万千]+)([億万千]?)")
_PLAIN = re.compile(r"([0-9]{1,3}(,[0-9]{3}){1,5}|[0-9]{0,18})(\.[0-9]{1,18})?")


def read_number(text: str) -> int | float | None:
    """The first number in `text`. None if there is none, or its commas don't mark thousands."""
    found = _AMOUNT.search(text.translate(_NARROW))
    if found is None:
        return None
    total = Decimal(0)
    for digits, unit in _PART.findall(found[2]):
        if not _PLAIN.fullmatch(digits):
            return None
        total += Decimal(digits.replace(",", "")) * _UNITS[unit]
    if found[1]:
        total = -total
    return int(total) if total == int(total) else float(total)
