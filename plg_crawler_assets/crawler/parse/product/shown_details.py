"""What a page shows besides the price: whether it can be bought, its codes, and its rating."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile
from typing import Literal

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.parse.numbers import Number
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.product import words
from plg_crawler_assets.crawler.parse.product.facts import (
    Availability,
    count_value,
    gtin_value,
    rating_value,
    text_value,
)
from plg_crawler_assets.crawler.parse.product.layout import Layout, ancestors, names_of

_MOST_CHARACTERS = 40_000
_NEAR, _NEAREST = 150, 30
_MARKS = r"\s.:：#№°\u200e\u200f-"
# Runs of text are set apart by NULs. A value is in its label's run, or in the next.
_LABELS = {
    kind: re.compile(
        rf"\0[(|]? ?(?:{label})(?![^\W\d])([{_MARKS}]{{0,40}}+)"
        rf"(\0[\0{_MARKS}]{{0,40}}+)?([^\0]{{1,60}})(?=\0)"
    )
    for kind, label in words.LABELS.items()
}
_END = "[A-Za-z0-9\u0410-\u042f]"  # with the Cyrillic capitals
_CODE = re.compile(rf"(?=[^\s]*\d)({_END}[\w./-]{{1,38}}{_END}|\d+(?: \d+)+)[\s)|,.]*")
_RATING = re.compile(
    r"\D{0,16}\d(?:[.,]\d\d?)? ?(?:out of|von|sur) 5\b|\d[.,]\d\d? ?/ ?5\b|5つ星のうち ?\d"
)
_REVIEWS = re.compile(
    r"\(?(\d[\d,.]*)\)? ?(?:(?:customer )?(?:reviews?|ratings?)|bewertungen|avis|件のレビュー)\)?$"
)


class Details:
    def __init__(self, page: Page, layout: Layout) -> None:
        self._page = page
        self._layout = layout

    @cached_property
    def availability(self) -> Availability | None:
        """By the first statement or working button. One size or store speaks only for itself."""
        hint: Availability | None = None
        for place, (text, element) in enumerate(self._near):
            is_plain = place < 2 * _NEAREST or element.tag in ("button", "input")
            is_out = is_plain and bool(words.OUT_OF_STOCK.search(text))
            if is_out and words.OTHER_WAY_TO_BUY.search(text):
                continue
            says = is_out or (is_plain and words.IN_STOCK.search(text)) or _buys(text, element)
            if says and not words.CONDITIONAL.search(text) and self._counts(element, whole=is_out):
                if not (is_out and _may_be_unused(element)):
                    return "OutOfStock" if is_out else "InStock"
                hint = "OutOfStock"
            elif is_plain and _hints_at_none(text, element) and self._counts(element, whole=True):
                hint = "OutOfStock"
        return hint

    def offers_a_choice(self) -> bool:
        """Whether sizes are offered with a working button, and none is said to be out."""
        texts = [text for text, _ in self._near]
        if self.availability != "InStock" or any(map(words.OUT_OF_STOCK.search, texts)):
            return False
        ahead = takewhile(lambda piece: not _buys(*piece), self._near)
        return any(words.CHOICE.fullmatch(text) for text, _ in ahead)

    def rating(self) -> Number | None:
        return rating_value(self._nearest(_RATING))

    def review_count(self) -> int | None:
        return count_value(self._nearest(_REVIEWS))

    def code(self, kind: Literal["sku", "code", "model"]) -> str | None:
        """The first under a label of that kind."""
        return next(
            (code[1] for each in self._values(kind) if (code := _CODE.fullmatch(each))), None
        )

    def unlabelled_sku(self) -> str | None:
        for text, element in self._layout.after(_NEAREST):
            is_code = _CODE.fullmatch(text) and words.CODE_NAMES.search(names_of(element))
            if is_code and self._counts(element):
                return text
        return None

    def gtin(self) -> str | None:
        return next(
            filter(None, (gtin_value(each.rstrip(".")) for each in self._values("gtin"))), None
        )

    def brand(self) -> str | None:
        """A menu has the word too, but as a link, and further from the heading."""
        for found in islice(_LABELS["brand"].finditer(self._lower, 0, 5000), 3):
            label = self._text[found.start() + 1 :].partition("\0")[0]
            holders = (node for text, node in self._layout.after(_NEAR) if text == label)
            is_label = found[1].strip() or found[2]
            if is_label and any(node.tag != "a" and self._counts(node) for node in holders):
                return text_value(self._text[found.start(3) : found.end(3)])
        return None

    def as_printed(self, code: str) -> str | None:
        """The code as the page shows it, perhaps in groups of digits; None if it does not."""
        if code in self._text:
            return code
        runs = self._text[:1000].split("\0")
        return next((each for each in runs if re.sub("[ /.-]", "", each) == code), None)

    def _values(self, kind: str) -> Iterator[str]:
        """Up to the first that closely follows a heading of other products."""
        for found in _LABELS[kind].finditer(self._lower):
            ahead = self._lower[max(found.start() - 120, 0) : found.start()].split("\0")[1:]
            if any(len(each) < 40 and words.RELATED_HEADING.search(each) for each in ahead[:-1]):
                return
            yield self._text[slice(*found.span(3))]

    def _nearest(self, pattern: re.Pattern[str]) -> str | None:
        pieces = ((text.lower(), element) for text, element in self._layout.after(_NEAREST))
        return next(
            (text for text, node in pieces if pattern.match(text) and self._counts(node)), None
        )

    @cached_property
    def _near(self) -> list[tuple[str, LexborNode]]:
        pieces = self._layout.after(_NEAR)
        return [(text.lower(), element) for text, element in pieces if len(text) < 70]

    @cached_property
    def _text(self) -> str:
        """The page's text from just ahead of its heading, with a NUL around each run."""
        body = self._page.tree.body
        text = body.text(separator="\0", strip=True, skip_empty=True) if body else ""
        first = "".join(piece.text for piece in self._layout.after(1))
        start = max(text.find(f"\0{first}\0") - 100, 0)
        text = text[start : start + _MOST_CHARACTERS]
        return f"\0{text}\0".replace("\xa0", " ").replace(" | ", "\0")

    @cached_property
    def _lower(self) -> str:
        """Of the same length, which only `İ` would change."""
        return self._text.replace("İ", "i").lower()

    def _counts(self, element: LexborNode, *, whole: bool = False) -> bool:
        layout = self._layout
        if layout.is_hidden(element) or layout.is_elsewhere(element):
            return False
        return not whole or not any(
            node.tag == "label" or words.VARIANT_NAMES.search(names_of(node))
            for node in islice(layout.own_ancestors(element), 5)
        )


def _may_be_unused(element: LexborNode) -> bool:
    """Themes put a badge on every product, and leave it to a style or a script to show it."""
    return any(
        "badge" in names_of(node) or not words.TEMPLATE_ATTRIBUTES.isdisjoint(node.attributes)
        for node in (element, *ancestors(element, 1))
    )


def _hints_at_none(text: str, element: LexborNode) -> bool:
    classes = (element.attrs.get("class") or "").split()
    return bool(words.NOTIFY.search(text)) or not words.OUT_OF_STOCK_CLASSES.isdisjoint(classes)


def _buys(text: str, element: LexborNode) -> bool:
    return bool(words.BUY.search(text)) and not any(
        "disabled" in node.attrs or "disabled" in (node.attrs.get("class") or "").split()
        for node in (element, *ancestors(element, 2))
    )
