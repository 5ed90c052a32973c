"""What a page shows besides the price: whether it can be bought, its codes, and its rating."""

import re
from functools import cached_property
from itertools import islice, takewhile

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

_MOST_CHARACTERS = 300_000
_NEAR = 150
_LABELLED = re.compile(
    rf"\W{{0,2}}(?:(?P<sku>{words.SKU_LABEL})|(?P<gtin>{words.GTIN_LABEL})"
    rf"|(?P<brand>{words.BRAND_LABEL})|(?P<code>{words.OTHER_CODE_LABEL}))"
    r"(?![^\W\d])(?P<mark>[\s.:：#№°\u200e\u200f-]*)(?P<value>.*)",
    re.DOTALL,
)
_CODE = re.compile(r"(?=[^\s]*\d)([A-Za-z0-9][\w./-]{1,38}[A-Za-z0-9]|\d+(?: \d+)+)[\s)|,.]*")
_RATING = re.compile(
    r"\d(?:[.,]\d\d?)? ?(?:out of|von|sur|su|de|/) ?5\b(?![/.]\d\d)|5つ星のうち ?\d"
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
        for text, element in self._near:
            is_out = bool(words.OUT_OF_STOCK.search(text))
            says = is_out or words.IN_STOCK.search(text) or _buys(text, element)
            if says and not words.CONDITIONAL.search(text) and self._counts(element, whole=is_out):
                return "OutOfStock" if is_out else "InStock"
        return None

    def offers_a_choice(self) -> bool:
        """Whether sizes are offered with a working button, and none is said to be out."""
        texts = [text for text, _ in self._near]
        if self.availability != "InStock" or any(map(words.OUT_OF_STOCK.search, texts)):
            return False
        ahead = takewhile(lambda piece: not _buys(*piece), self._near)
        return any(words.CHOICE.fullmatch(text) for text, _ in ahead)

    def rating(self) -> Number | None:
        found = (
            text for text, node in self._near[:30] if _RATING.search(text) and self._counts(node)
        )
        return rating_value(next(found, None))

    def review_count(self) -> int | None:
        found = (
            text for text, node in self._near[:30] if _REVIEWS.match(text) and self._counts(node)
        )
        return count_value(next(found, None))

    def labelled(self, kind: str) -> str | None:
        """What follows the first label of a `sku`, another `code`, a `gtin` or a `brand`."""
        values = self._labelled.get(kind, [])
        # Many different ones are those of a list of products.
        return values[0] if values and (kind == "sku" or len(set(values)) < 4) else None

    def as_printed(self, code: str) -> str | None:
        """The code as the page shows it, perhaps with other punctuation; None if it does not."""
        if any(code in text for text in self._texts):
            return code
        bare = _bare(code)
        near = (piece.text for piece in self._layout.after[:10])
        return next((text for text in near if _bare(text) == bare and _CODE.fullmatch(text)), None)

    @cached_property
    def _near(self) -> list[tuple[str, LexborNode]]:
        pieces = self._layout.after[:_NEAR]
        return [(text.lower(), element) for text, element in pieces if len(text) < 70]

    @cached_property
    def _texts(self) -> list[str]:
        """The page's short runs of text, from just ahead of its heading."""
        body = self._page.tree.body
        whole = body.text(separator="\0", strip=True)[:_MOST_CHARACTERS] if body else ""
        texts = [text for text in whole.split("\0") if 0 < len(text) < 80]
        first = self._layout.after[0].text if self._layout.after else ""
        return texts[max(texts.index(first) - 10, 0) :] if first in texts else texts

    @cached_property
    def _labelled(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        texts = self._texts[:1500]
        for at, text in enumerate(texts):
            if not (label := _LABELLED.match(text.lower())):
                continue
            kind = next(name for name in ("sku", "gtin", "brand", "code") if label[name])
            following = (each.strip(":：# \u200e\u200f\n") for each in texts[at + 1 : at + 3])
            value = text[label.start("value") :] or next(filter(None, following), "")
            if kind == "brand":
                is_label = not label["value"] or label["mark"].strip()
                kept = text_value(value) if is_label and self._is_near(text) else None
            elif kind == "gtin":
                kept = gtin_value(value)
            else:
                kept = code[1] if (code := _CODE.fullmatch(value)) else None
            if kept:
                found.setdefault(kind, []).append(kept)
        return found

    def _is_near(self, label: str) -> bool:
        """A menu has the word `Brand` too, but as a link."""
        pieces = (piece for piece in self._layout.after if piece.text == label)
        return any(each.tag != "a" and self._counts(each) for _, each in islice(pieces, 3))

    def _counts(self, element: LexborNode, *, whole: bool = False) -> bool:
        layout = self._layout
        if layout.is_hidden(element) or layout.is_elsewhere(element):
            return False
        return not whole or not any(
            node.tag == "label" or words.VARIANT_NAMES.search(names_of(node))
            for node in islice(layout.own_ancestors(element), 5)
        )


def _buys(text: str, element: LexborNode) -> bool:
    return bool(words.BUY.search(text)) and not any(
        "disabled" in node.attrs or "disabled" in (node.attrs.get("class") or "").split()
        for node in (element, *ancestors(element, 2))
    )


def _bare(code: str) -> str:
    return re.sub(r"[\W_]", "", code)
