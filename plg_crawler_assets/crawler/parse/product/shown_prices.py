"""The amounts that a page shows near its heading, and which of them a buyer pays."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.parse.numbers import CURRENCY, Number, read_price
from plg_crawler_assets.crawler.parse.product import words
from plg_crawler_assets.crawler.parse.product.facts import sign_in
from plg_crawler_assets.crawler.parse.product.layout import (
    Layout,
    Piece,
    are_close,
    is_struck,
    names_of,
)

# In pieces of text after the heading.
_GLANCE, _REACH = 15, 300
_MOST_AMOUNTS = 20
_LONGEST = 80
# More words than this around an amount make it part of a sentence.
_MOST_OTHER_CHARACTERS = 35
_NUMBER = r"\d+(?:(?:[ ']\d{3}(?!\d))|[.,]\d+|万\d*)*"
_AMOUNT = re.compile(
    rf"(?:\b[A-Z]{{1,2}} ?(?=\$))?{CURRENCY}[.:]? ?{_NUMBER}"
    rf"|{_NUMBER}(?:(?:[.,]-+)? ?{CURRENCY}(?:\d\d$|(?!\d))|[.,:]-)"
)
_BARE = re.compile(rf"{_NUMBER}[.,]?")
_UNSIGNED = re.compile(
    rf"(?:\w{{1,3}}\. ?)?(?=\d[\d.,]{{2}}| ?\d \d){_NUMBER}"
    rf"(?: ?[–-] ?{_NUMBER})?(?: ?[^\d\s%]{{1,4}})?"
)
_SIGN_ALONE = re.compile(rf"(?:[A-Z]{{1,2}} ?)?{CURRENCY}\.?")
_SIGN_FIRST = re.compile(CURRENCY)
_GROUP = re.compile(r"[.,]\d{3}")
_CENTS = re.compile(rf"(?P<sign>{CURRENCY})?(?P<mark>[.,])? ?(\d\d) ?(?P<last>{CURRENCY})?\*?")
_NO_CENTS = re.compile(r"[.,:][-–]")
_WHOLE = re.compile(rf"(.*?)(?<![\d.,])(\d+(?:[ .,]\d{{3}})*)[.,]? ?({CURRENCY})?")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d]{2}")
_INLINE = ("sup", "span", "small", "b", "i", "em", "strong", "sub")


@dataclass
class Shown:
    price: Number
    sign: str | None
    place: int
    """In pieces of text from the heading; negative ahead of it."""
    score: float
    is_named_a_price: bool
    is_old: bool
    is_list_price: bool
    is_usual: bool
    is_reduced: bool
    lacks_tax: bool
    has_label: bool = False
    """One that says more than that it is the price, such as `Members`."""
    has_unit: bool = False

    @property
    def is_current(self) -> bool:
        return not (self.is_old or self.is_list_price)

    @property
    def is_plain(self) -> bool:
        return self.place < (40 if self.is_named_a_price else 4)


def shown_prices(layout: Layout, locale: str | None, *, at_a_glance: bool = False) -> list[Shown]:
    """The likeliest first. Other products' prices, shipping, savings and the like are left out."""
    ahead = [] if at_a_glance else layout.before
    pieces = ahead + layout.after(_GLANCE if at_a_glance else _REACH)
    found: list[Shown] = []
    at = seen = 0
    while at < len(pieces) and seen < _MOST_AMOUNTS:
        start, at = at, at + 1
        if len(pieces[start].text) > _LONGEST or not _DIGIT.search(pieces[start].text):
            continue
        text, first, at = _join(pieces, start)
        piece, place = Piece(text, pieces[start].element), start - len(ahead)
        if not (_AMOUNT.search(text) or _UNSIGNED.fullmatch(text)):
            continue
        beside = _beside(pieces, first - 1, first, layout), _beside(pieces, at, at - 1, layout)
        if not (_AMOUNT.search(text) or _is_called_a_price(piece, beside[0], layout)):
            continue
        seen += place >= 0
        if look := _look(piece, place, layout):
            found += _read(text, beside, look, locale)
    _prefer_the_lower_of_a_pair(found)
    return sorted(found, key=lambda each: -each.score)


def _join(pieces: list[Piece], start: int) -> tuple[str, int, int]:
    """An amount with its sign and its cents, which may each have an element; and their span."""
    element, first, end = pieces[start].element, start, start + 1

    def part(at: int) -> str:
        is_part = 0 <= at < len(pieces) and len(pieces[at].text) < 12
        return (
            _narrow(pieces[at].text) if is_part and are_close(pieces[at].element, element) else ""
        )

    text = _narrow(pieces[start].text)
    while (
        text[-1].isdigit()
        and part(end) in (".", ",")
        and _GROUP.fullmatch(part(end) + part(end + 1))
    ):
        text, end = text + part(end) + part(end + 1), end + 2
    if whole := _WHOLE.fullmatch(text):
        at = end + (part(end) in (".", ",") or bool(_SIGN_ALONE.fullmatch(part(end))))
        cents = _CENTS.fullmatch("".join(map(part, range(end, at + 1))))
        if cents and part(at + 1) != "%" and _are_cents(cents, whole, pieces[at].element):
            mark = "," if "." in whole[2] else "."
            sign = whole[3] or cents["sign"] or cents["last"] or ""
            text, end = f"{whole[1]}{whole[2]}{mark}{cents[3]}{sign}", at + 1
        elif _NO_CENTS.fullmatch(part(end)):
            text, end = f"{text},-", end + 1
    if not _AMOUNT.search(text):
        if text[0].isdigit() and _SIGN_ALONE.fullmatch(sign := part(start - 1)):
            text, first = f"{sign}{text}", start - 1
        elif (
            text[-1].isdigit() and _SIGN_FIRST.match(sign := part(end)) and not _DIGIT.search(sign)
        ):
            text, end = f"{text} {sign}", end + 1
    return text, first, end


def _are_cents(cents: re.Match[str], whole: re.Match[str], element: LexborNode) -> bool:
    """Two digits after `41 €` may as well be a size, a count or another price."""
    if (cents["sign"] or cents["last"]) and _AMOUNT.search(whole[0]):
        return False
    is_small = element.tag == "sup" if cents["sign"] or whole[3] else element.tag in _INLINE
    return bool(cents["mark"] or is_small or words.CENTS_NAMES.search(names_of(element)))


def _narrow(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text.replace("’", "'"))


def _is_called_a_price(piece: Piece, label: str, layout: Layout) -> bool:
    """Its sign may be a picture, come from a style sheet, or be one that is not known here."""
    around = islice(layout.own_ancestors(piece.element), 2)
    return bool(words.PRICE_LABEL.fullmatch(label)) or any("price" in names_of(n) for n in around)


def _beside(pieces: list[Piece], at: int, of: int, layout: Layout) -> str:
    """The words of a neighbour, in lower case, if they can be a label."""
    text = pieces[at].text if 0 <= at < len(pieces) else ""
    longest = _LONGEST if at < of and text.endswith(":") else 40
    if not 0 < len(text) <= longest or _AMOUNT.search(text):
        return ""
    label, amount = pieces[at].element, pieces[of].element
    if label.tag == "h1" or not are_close(label, amount, 1 if at > of else 2):
        return ""
    # A template keeps the labels that it does not use, and hides them.
    is_unused = at < of and layout.is_hidden(label) and not layout.is_hidden(amount)
    return "" if is_unused else text.lower()


def _look(piece: Piece, place: int, layout: Layout) -> Shown | None:
    """What its place and its elements say of an amount that is yet to be read."""
    around = list(layout.own_ancestors(piece.element))
    if place < 0 and any(words.FRAME_NAMES.search(f"{n.tag} {names_of(n)}") for n in around):
        return None
    if layout.is_elsewhere(piece.element):
        return None
    names, count = [names_of(each) for each in around[:4]], len(_BARE.findall(piece.text))
    # A wrapper of both prices is often named for the old one, as in `has-old-price`.
    own = takewhile(lambda node: len(_BARE.findall(node.text()[:300])) <= count, around[1:4])
    own_names = " | ".join(names[: 1 + len(list(own))])
    if words.OTHER_AMOUNT_NAMES.search(own_names):
        return None
    score = -math.log2(2 + (place if place >= 0 else -8 * place))
    score -= 3 * layout.is_hidden(piece.element) + 3 * any(each.tag == "a" for each in around)
    score -= 4 * (place == 0 and layout.heading is not None)  # a part of the product's name
    return Shown(
        0,
        None,
        place,
        score,
        is_named_a_price=any(map(words.PRICE_NAMES.search, names)),
        is_old=is_struck(piece.element) or bool(words.OLD_NAMES.search(own_names)),
        is_list_price=bool(words.LIST_NAMES.search(own_names)),
        is_usual=bool(words.USUAL_NAMES.search(own_names)),
        is_reduced=bool(words.CURRENT_NAMES.search(own_names)),
        lacks_tax=bool(words.WITHOUT_TAX_NAMES.search(own_names)),
    )


def _read(text: str, beside: tuple[str, str], look: Shown, locale: str | None) -> Iterator[Shown]:
    """Each amount in the text, judged by the words on either side of it."""
    amounts = list(_AMOUNT.finditer(text)) or list(_BARE.finditer(text))
    gaps = [each.strip().lower() for each in amounts[0].re.sub("\0", text).split("\0")]
    # Words after a price are often about tax or shipping, where more before it make a sentence.
    wordiness = len(gaps[0]) if look.is_named_a_price else sum(map(len, gaps))
    if wordiness > _MOST_OTHER_CHARACTERS or gaps[0].lstrip("(") in ("-", "−", "–"):
        return
    gaps[0], note = gaps[0] or beside[0], beside[1]
    for amount, before, after in zip(amounts, gaps, gaps[1:], strict=False):
        unit = after or (note if note.startswith("/") else "")
        if words.OTHER_AMOUNT.search(before) or words.NOT_A_PRICE.match(unit):
            continue
        if price := read_price(amount[0], locale):
            shown = replace(look, price=price, sign=sign_in(amount[0]))
            _apply_words(shown, before, unit, before if before.endswith(":") else after or note)
            shown.score += 3 * shown.is_named_a_price + shown.is_reduced - shown.is_usual
            shown.score -= wordiness / 12 + 3 * shown.lacks_tax + (amount.re is _BARE)
            yield shown


def _apply_words(shown: Shown, label: str, unit: str, on_tax: str) -> None:
    is_price, is_reduced = words.PRICE_LABEL.fullmatch(label), words.REDUCED_LABEL.fullmatch(label)
    shown.is_named_a_price |= bool(is_price)
    shown.is_old |= bool(words.OLD_PRICE.search(label))
    shown.is_list_price |= bool(words.LIST_PRICE.search(label))
    shown.is_usual |= bool(words.USUAL_PRICE.search(label))
    shown.is_reduced |= bool(is_reduced)
    shown.lacks_tax |= bool(words.WITHOUT_TAX.search(on_tax))
    shown.has_label = bool(_WORD.search(label)) and not (is_price or is_reduced)
    shown.has_unit = unit.startswith(("/", "per ", "pro "))


def _prefer_the_lower_of_a_pair(found: list[Shown]) -> None:
    """Of two prices side by side, the higher is the old one, even if only a style says so."""
    for one, other in pairwise([each for each in found if each.is_current]):
        low, high = sorted((one, other), key=lambda each: each.price)
        is_pair = other.place - one.place <= 3 and low.sign == high.sign
        if not is_pair or not 0.2 < low.price / high.price < 1 or low.lacks_tax > high.lacks_tax:
            continue
        # What follows a bare price with terms of its own is for members, a metre or a dozen.
        if low is other and (low.has_label > high.has_label or low.has_unit > high.has_unit):
            continue
        if high.score - low.score < 2.5:
            low.score = max(low.score, high.score + 0.1)
            high.is_old = high.is_usual and low.is_reduced and not low.has_label
