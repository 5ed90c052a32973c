"""What one part of a page says of its product, and the values that shops write for it."""

import html
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from plg_crawler_assets.crawler.parse.fields import storable
from plg_crawler_assets.crawler.parse.numbers import (
    CURRENCY,
    Number,
    as_number,
    read_number,
    read_price,
    read_rating,
)

Availability = Literal["InStock", "OutOfStock"]

_LONGEST = 500
_CANNOT_BE_ORDERED = re.compile("outofstock|soldout|discontinued|unavailable|notavailable|^oos$")
_CAN_BE_ORDERED = re.compile("instock|available|limited|preorder|presale|backorder|only$|toorder")
_MACHINE_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]{1,20})?")
# Next to nothing costs under 1,000 of these, so 18.49 is `18.490` written as a JSON number.
_IN_THOUSANDS = ("CLP", "COP", "IDR", "KRW", "PYG", "VND")
_NO_CENTS = (*_IN_THOUSANDS, "HUF", "ISK", "JPY")
_UNFILLED = re.compile(r"\$[a-z]\w+|\$?\{.*\}")
_PLACEHOLDERS = ("", "0", "-", "n/a", "na", "none", "null", "undefined")

_SIGN = re.compile(rf"(?:\b(?:US|CA?|AU?|NZ|HK|NT|MX|R|S) ?(?=\$))?{CURRENCY}")
_CODES = {
    sign: code
    for code, *signs in map(
        str.split,
        (
            *("EUR € euro euros", "GBP £", "JPY 円 yen", "KRW ₩ 원", "ILS ₪", "VND ₫ đ", "PHP ₱"),
            *("UAH ₴ грн", "KZT ₸ тг", "INR ₹", "TRY ₺ tl", "RUB ₽ rur", "NGN ₦", "THB ฿ บาท"),
            *("PLN zł", "CZK kč", "RON lei", "HUF ft", "BGN лв", "IDR rp", "MYR rm", "PEN s/"),
            *("USD us$", "CAD c$ ca$", "AUD a$ au$", "NZD nz$", "HKD hk$", "TWD nt$", "MXN mx$"),
            *("BRL r$", "SGD s$", "CNY rmb", "BDT ৳", "KWD kd", "SAR ر.س", "AED د.إ"),
        ),
    )
    for sign in signs
}
# Signs that several currencies share. A code starts with its country's.
_SHARED = {
    "$": ("USD", "CAD", "AUD", "NZD", "MXN", "ARS", "CLP", "COP", "UYU", "SGD", "HKD", "TWD"),
    "¥": ("JPY", "CNY"),
    "元": ("CNY", "TWD"),
    "kr": ("SEK", "NOK", "DKK", "ISK"),
    "rs": ("INR", "PKR", "LKR", "NPR"),
    "руб": ("RUB", "BYN"),
    "р": ("RUB", "BYN"),
    "r": ("ZAR",),
}


class Offer(NamedTuple):
    price: Number
    currency: str | None = None
    """A code or a sign, as written."""
    availability: Availability | None = None
    highest: Number | None = None
    """Where the price is the low end of a range."""


@dataclass
class Facts:
    source: str
    name: str | None = None
    offers: list[Offer] = field(default_factory=list)
    availability: Availability | None = None
    sku: str | None = None
    product_id: str | None = None
    """Stands in for a sku where the page has none."""
    gtin: str | None = None
    brand: str | None = None
    rating: Number | None = None
    review_count: int | None = None


def text_value(value: Any) -> str | None:
    """From text, a whole number, the first of a list, or a thing with a name."""
    value = value[0] if isinstance(value, list) and value else value
    value = value.get("name") or value.get("@value") if isinstance(value, dict) else value
    if type(value) not in (str, int):
        return None
    text = " ".join(storable(html.unescape(str(value)[: 4 * _LONGEST])).split())[:_LONGEST]
    return None if text.lower() in _PLACEHOLDERS or _UNFILLED.fullmatch(text) else text


def price_value(value: Any, currency: str | None = None) -> Number | None:
    """From a value meant for programs. A price of 0 is how shops write that they have none."""
    value = value[0] if isinstance(value, list) and value else value
    if type(value) not in (str, int, float) or (text := str(value).strip()).startswith("-"):
        return None
    if not _MACHINE_NUMBER.fullmatch(text):
        return (read_price(text) or None) if isinstance(value, str) else None
    amount = Decimal(text)
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}\.([0-9]{1,3})", text)
    if grouped and (
        currency in _NO_CENTS if len(grouped[1]) == 3 else amount % 1 and currency in _IN_THOUSANDS
    ):
        amount *= 1000
    return as_number(round(amount, 4)) or None


def availability_value(value: Any) -> Availability | None:
    if isinstance(value, bool):
        return "InStock" if value else "OutOfStock"
    text = text_value(value.get("@id") if isinstance(value, dict) else value) or ""
    letters = re.sub("[^a-z]", "", text.lower())
    if _CANNOT_BE_ORDERED.search(letters):
        return "OutOfStock"
    return "InStock" if _CAN_BE_ORDERED.search(letters) else None


def any_in_stock(states: list[Availability | None]) -> Availability | None:
    return "InStock" if "InStock" in states else next(filter(None, states), None)


def gtin_value(value: Any) -> str | None:
    """Only with a right check digit."""
    digits = re.sub("[ -]", "", text_value(value) or "")
    if not re.fullmatch("[0-9]{8}|[0-9]{12,14}", digits) or not int(digits):
        return None
    total = sum(int(digit) * (3 if at % 2 else 1) for at, digit in enumerate(reversed(digits)))
    return None if total % 10 else digits


def rating_value(value: Any) -> Number | None:
    """Shops give 0 to a product that nobody has rated."""
    return (read_rating(str(value)) or None) if type(value) in (str, int, float) else None


def count_value(value: Any) -> int | None:
    if type(value) not in (str, int):
        return None
    count = read_number(re.sub(r"(?<=\d)[\s.,](?=\d{3}(?!\d))", "", str(value)[:_LONGEST]))
    return count if isinstance(count, int) and count >= 0 else None


def sign_in(text: str) -> str | None:
    found = _SIGN.search(text.replace("￥", "¥"))
    return found[0] if found else None


def currency_code(written: str | None, countries: list[str]) -> str | None:
    """ISO 4217. A sign such as `$` needs one of `countries` to use it."""
    sign = (written or "").replace(" ", "").replace("￥", "¥").lower().rstrip(".")
    if sign in _CODES:
        return _CODES[sign]
    if re.fullmatch("[a-z]{3}", sign):
        return sign.upper()
    codes = _SHARED.get(sign, ())
    return next((code for country in countries for code in codes if code[:2] == country), None)


def likeness(name: str | None, title: str | None) -> float:
    """The share of `name` that is in `title`, by pairs of letters, so that any script will do."""
    pairs = letter_pairs(name)
    return len(pairs & letter_pairs(title)) / len(pairs) if pairs else 0


def letter_pairs(text: str | None) -> set[tuple[str, str]]:
    letters = re.sub(r"\W+", "", (text or "")[:200].casefold())
    return set(zip(letters, letters[1:] + " " * (len(letters) == 1), strict=False))
