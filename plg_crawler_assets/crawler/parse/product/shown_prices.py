"""The amounts that a page shows near its heading, and which of them a buyer pays."""

import math
import re
import unicodedata
from dataclasses import dataclass
from itertools import islice, pairwise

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

_MOST_AMOUNTS = 12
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
_CENTS = re.compile(rf"[.,]? ?(\d\d) ?({CURRENCY})?\*?")
_WHOLE = re.compile(rf"(.*?)(?<![\d.,])(\d+(?:[ .,]\d{{3}})*)[.,]? ?({CURRENCY})?")
_DIGIT = re.compile(r"\d")
_INLINE = ("sup", "span", "small", "b", "i", "em", "strong", "sub")


@dataclass
class Shown:
    price: Number
    sign: str | None
    place: int
    """In pieces of text from the heading; negative ahead of it."""
    is_old: bool
    is_named_a_price: bool
    score: float


def shown_prices(layout: Layout, locale: str | None) -> list[Shown]:
    """The likeliest first. Other products' prices, shipping, savings and the like are left out."""
    pieces, found = layout.before + layout.after, list[Shown]()
    at = 0
    while at < len(pieces) and len(found) < _MOST_AMOUNTS:
        start, at = at, at + 1
        if len(pieces[start].text) <= _LONGEST and _DIGIT.search(pieces[start].text):
            text, first, at = _join(pieces, start)
            element = pieces[start].element
            if (_AMOUNT.search(text) or _is_bare_price(text, pieces[start], layout)) and (
                not layout.is_elsewhere(element)
            ):
                before, after = _beside(pieces, first - 1, first), _beside(pieces, at, at - 1)
                place = start - len(layout.before)
                found += _read(Piece(text, element), (before, after), place, layout, locale)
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
    if whole := _WHOLE.fullmatch(text):
        at = end + (part(end) in (".", ","))
        cents = _CENTS.fullmatch(part(at))
        if cents and pieces[at].element.tag in _INLINE:
            mark = "," if "." in whole[2] else "."
            text, end = f"{whole[1]}{whole[2]}{mark}{cents[1]}{whole[3] or cents[2] or ''}", at + 1
    if not _AMOUNT.search(text):
        if text[0].isdigit() and _SIGN_ALONE.fullmatch(sign := part(start - 1)):
            text, first = f"{sign}{text}", start - 1
        elif (
            text[-1].isdigit() and _SIGN_FIRST.match(sign := part(end)) and not _DIGIT.search(sign)
        ):
            text, end = f"{text} {sign}", end + 1
    return text, first, end


def _narrow(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text.replace("’", "'"))


def _is_bare_price(text: str, piece: Piece, layout: Layout) -> bool:
    """Its sign may be a picture, come from a style sheet, or be one that is not known here."""
    if not _UNSIGNED.fullmatch(text):
        return False
    return any("price" in names_of(each) for each in islice(layout.own_ancestors(piece.element), 2))


def _beside(pieces: list[Piece], at: int, of: int) -> str:
    """The words of a neighbour, if they can be a label."""
    if not 0 <= at < len(pieces) or len(pieces[at].text) > 40 or _AMOUNT.search(pieces[at].text):
        return ""
    is_label = are_close(pieces[at].element, pieces[of].element, 1 if at > of else 2)
    return pieces[at].text if is_label and pieces[at].element.tag != "h1" else ""


def _read(
    piece: Piece, beside: tuple[str, str], place: int, layout: Layout, locale: str | None
) -> list[Shown]:
    text, element = piece
    amounts = list(_AMOUNT.finditer(text)) or list(_BARE.finditer(text))
    other_characters = len(text) - sum(len(each[0]) for each in amounts)
    around = list(layout.own_ancestors(element))
    names = [names_of(each) for each in around[:4]]
    # A wrapper of both prices is often named for the old one, as in `has-old-price`.
    own_names = " ".join(
        name
        for level, (node, name) in enumerate(zip(around, names, strict=False))
        if level == 0 or len(_BARE.findall(node.text()[:2000])) <= len(_BARE.findall(text))
    )
    if other_characters > _MOST_OTHER_CHARACTERS or words.OTHER_AMOUNT_NAMES.search(own_names):
        return []
    if place < 0 and any(words.FRAME_NAMES.search(f"{n.tag} {names_of(n)}") for n in around):
        return []
    is_named = any(map(words.PRICE_NAMES.search, names))
    score = 3 * is_named - math.log2(2 + (place if place >= 0 else -8 * place))
    score += bool(words.CURRENT_NAMES.search(own_names)) - bool(words.USUAL_NAMES.search(own_names))
    score -= other_characters / 12 + 3 * layout.is_hidden(element)
    score -= 3 * any(each.tag == "a" for each in around)
    is_old = is_struck(element) or bool(words.OLD_NAMES.search(own_names))
    found, edges = [], [0, *(at for each in amounts for at in each.span()), len(text)]
    for index, amount in enumerate(amounts):
        before = (
            text[edges[2 * index] : amount.start()].strip() or beside[0] * (index == 0)
        ).lower()
        after = text[amount.end() : edges[2 * index + 3]].strip().lower()
        if words.OTHER_AMOUNT.search(before) or (
            index == 0 and text[: amount.start()] in ("-", "−")
        ):
            continue
        if words.NOT_A_PRICE.match(after or beside[1].lower() * beside[1].startswith("/")):
            continue
        doubt = 3 * bool(words.WITHOUT_TAX.search(after or beside[1].lower()))
        doubt += bool(words.USUAL_PRICE.search(before))
        if price := read_price(amount[0], locale):
            old = is_old or bool(words.OLD_PRICE.search(before))
            found.append(Shown(price, sign_in(amount[0]), place, old, is_named, score - doubt))
    return found


def _prefer_the_lower_of_a_pair(found: list[Shown]) -> None:
    """Of two prices side by side, the higher is the old one, even if only a style says so."""
    for one, other in pairwise([each for each in found if not each.is_old]):
        low, high = sorted((one, other), key=lambda each: each.price)
        is_pair = other.place - one.place <= 3 and low.sign == high.sign
        if is_pair and 0.2 < low.price / high.price < 1 and 0 <= high.score - low.score < 2.5:
            low.score = high.score + 0.1
