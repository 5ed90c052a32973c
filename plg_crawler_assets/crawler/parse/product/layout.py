"""Where things are on a page that is not rendered: its heading, and the text around that."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.product import words
from plg_crawler_assets.crawler.parse.product.facts import letter_pairs

_MOST_LEVELS = 60
_MOST_NODES = 6000
_PIECES_BEFORE = 25
_LONGEST = 300
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAMED = 'body :is([itemprop=name], [class*="name" i], [class*="title" i])'
_AMOUNT = re.compile(r"[$€£¥￥₹₽]\s?\d|\d\s?(?:[$€£円₽]|zł|kr|Kč|руб|lei)|\d[.,]\d\d(?!\d)")
_NAMING = ("class", "id", "data-testid", "data-test", "data-test-id", "data-qa", "data-price-type")


class Piece(NamedTuple):
    """One run of text, and the element that it is in."""

    text: str
    element: LexborNode


class Layout:
    def __init__(self, page: Page, titles: list[str]) -> None:
        """`titles` are what the page is called, by which its heading is told from others."""
        self.heading = _heading(page, titles)
        start = self.heading or page.tree.body
        self._unread = _up_to_other_products(_pieces(_forwards(start))) if start else iter(())
        self._read: list[Piece] = []
        around = (self.heading, *ancestors(self.heading)) if self.heading else ()
        self._around = {node.mem_id for node in around}
        self._elsewhere: dict[int, bool] = {}

    @cached_property
    def name(self) -> str | None:
        return _spaced(self.heading.text(separator=" ")) if self.heading else None

    @cached_property
    def before(self) -> list[Piece]:
        """The text just ahead of the heading, in the page's order."""
        pieces = _pieces(_backwards(self.heading)) if self.heading else iter(())
        return list(islice(pieces, _PIECES_BEFORE))[::-1]

    def after(self, most: int) -> list[Piece]:
        """The text from the heading on, as far as a section of other products."""
        self._read += islice(self._unread, max(most - len(self._read), 0))
        return self._read[:most]

    def own_ancestors(self, element: LexborNode) -> Iterator[LexborNode]:
        """It and those around it, short of the first that also holds the heading."""
        for node in (element, *ancestors(element)):
            if node.mem_id in self._around or node.tag == "body":
                return
            yield node

    def is_elsewhere(self, element: LexborNode) -> bool:
        """Whether it belongs to another product, or to the site's frame."""
        for node in self.own_ancestors(element):
            if node.mem_id not in self._elsewhere:
                self._elsewhere[node.mem_id] = _is_elsewhere(node)
            if self._elsewhere[node.mem_id]:
                return True
        return False

    def holds_heading(self, element: LexborNode) -> bool:
        return element.mem_id in self._around

    def is_hidden(self, element: LexborNode) -> bool:
        return any(map(_is_hidden, self.own_ancestors(element)))


def ancestors(node: LexborNode, most: int = _MOST_LEVELS) -> Iterator[LexborNode]:
    for _ in range(most):
        parent = node.parent
        if parent is None or not parent.is_element_node:
            return
        yield (node := parent)


def names_of(node: LexborNode) -> str:
    """Its class, id and the like, as words: `oldPrice` and `old-price` are both `old price`."""
    attributes = node.attributes
    return _as_words(
        " ".join([attributes[name] or "" for name in _NAMING if name in attributes])[:300]
    )


def is_struck(element: LexborNode) -> bool:
    for node in (element, *ancestors(element, 3)):
        if node.tag in ("del", "s", "strike") or "line-through" in (node.attrs.get("style") or ""):
            return True
    return False


def are_close(one: LexborNode, other: LexborNode, levels: int = 2) -> bool:
    around = {node.mem_id for node in (one, *ancestors(one, levels))}
    return any(node.mem_id in around for node in (other, *ancestors(other, levels)))


@lru_cache(maxsize=4096)
def _as_words(names: str) -> str:
    return " ".join(_WORD.findall(names)).lower()


def _spaced(text: str) -> str:
    return " ".join(text[: 10 * _LONGEST].split())[:_LONGEST]


def _heading(page: Page, titles: list[str]) -> LexborNode | None:
    """The one most like a title. Logos, dialogs and other products are marked up as `h1` too."""
    wanted = [pairs for title in titles if (pairs := letter_pairs(title))]

    def fit(node: LexborNode) -> float:
        pairs = letter_pairs(_spaced(node.text()))
        shares = ((len(pairs & title), len(title)) for title in wanted)
        fits = (n * n / len(pairs) / size for n, size in shares if n > 0.6 * len(pairs))
        return max(fits, default=0)

    def best(nodes: Iterable[LexborNode], least: float = 0.15) -> LexborNode | None:
        found = max(nodes, key=fit, default=None)
        return found if found and fit(found) > least else None

    def lesser() -> Iterator[LexborNode]:
        return filter(_may_name_the_page, page.tree.tags("h2")[:30] + page.tree.tags("h3")[:30])

    main = [each for each in page.tree.tags("h1")[:30] if _may_name_the_page(each)]
    if found := best(main):
        # A title tends to end with the shop's name, which some shops make their `h1`.
        name = _spaced(found.text())
        is_last = any(title.endswith(name) and not title.startswith(name) for title in titles)
        return (best(lesser(), max(fit(found), 0.5)) if is_last else None) or found
    if len(main) == 1 and _has_few_links_after(main[0]):
        return best(lesser(), 0.5) or main[0]
    return (
        best(lesser())
        or best(filter(_is_small, page.tree.css(_NAMED)[:200]))
        or best(filter(_is_small, _repeating(page, titles)))
        or next(iter(main), None)
    )


def _repeating(page: Page, titles: list[str]) -> Iterator[LexborNode]:
    """Elements of any kind whose text is a part of a title."""
    whole = "\0".join(titles)[:1000].casefold()
    pieces = _pieces(_forwards(page.tree.body)) if page.tree.body else iter(())
    found = (node for text, node in pieces if len(text) > 5 and text.casefold() in whole)
    return islice(found, 30)


def _is_small(node: LexborNode) -> bool:
    """And no entry of a menu."""
    if len(list(islice(node.traverse(), 9))) == 9 or not _may_name_the_page(node):
        return False
    return node.tag != "li" or node.css_first("a") is None


def _has_few_links_after(heading: LexborNode) -> bool:
    """One that a menu follows is the site's, or a department's."""
    return sum(each.element.tag == "a" for each in islice(_pieces(_forwards(heading)), 20)) < 12


def _may_name_the_page(heading: LexborNode) -> bool:
    """Not a logo, nor a part of a link to another page."""
    around = (heading, *ancestors(heading, 4))
    link = next((each for each in around if each.tag == "a"), None)
    if link and (link.attrs.get("href") or "#")[0] != "#":
        return False
    link = heading.css_first("a")
    is_logo = "logo" in " ".join(map(names_of, around[:2])) or (
        link and link.attrs.get("href") == "/"
    )
    return not is_logo and bool(heading.text().strip())


def _forwards(start: LexborNode) -> Iterator[LexborNode]:
    yield from start.traverse(include_text=True)
    for level in (start, *ancestors(start)):
        node = level.next
        while node is not None:
            yield from node.traverse(include_text=True) if node.is_element_node else (node,)
            node = node.next


def _backwards(start: LexborNode) -> Iterator[LexborNode]:
    node: LexborNode | None = start
    while node is not None and node.tag != "body":
        if (previous := node.prev) is None:
            node = node.parent
            continue
        while (last := previous.last_child) is not None:
            previous = last
        yield (node := previous)


def _pieces(nodes: Iterator[LexborNode]) -> Iterator[Piece]:
    for node in islice(nodes, _MOST_NODES):
        if node.is_text_node:
            text = node.text_content
            if text and not text.isspace() and (element := node.parent) and element.tag != "option":
                yield Piece(_spaced(text.strip()), element)
        elif node.tag == "input" and node.attrs.get("type") in ("submit", "button", "image"):
            yield Piece(_spaced(node.attrs.get("value") or node.attrs.get("alt") or ""), node)


def _up_to_other_products(pieces: Iterator[Piece]) -> Iterator[Piece]:
    yield from islice(pieces, 1)
    for piece in pieces:
        is_heading = piece.element.tag in ("h2", "h3", "h4")
        if is_heading and words.RELATED_HEADING.search(piece.text.lower()):
            return
        yield piece


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    return (
        "hidden" in attributes
        or "display:none" in (attributes.get("style") or "").replace(" ", "")
        or not words.HIDDEN_CLASSES.isdisjoint((attributes.get("class") or "").split())
    )


def _is_elsewhere(node: LexborNode) -> bool:
    if node.tag in ("nav", "footer", "noscript") or words.RELATED_NAMES.search(names_of(node)):
        return True
    if node.tag not in ("a", "li", "div", "article", "td", "tr"):
        return False
    kind = _kind(node)
    alike = [each for each in _neighbours(node) if _kind(each) == kind]
    if not alike or not (parts := _parts_of_card(node)):
        return False
    others = map(_parts_of_card, alike)
    return any(len(parts & other) > 0.6 * len(parts | other) for other in others)


def _parts_of_card(node: LexborNode) -> set[tuple[str | None, ...]]:
    """Empty unless it is a small block with an amount and a link, as a product in a list is."""
    inside = list(islice(node.traverse(), 120))
    links = (each.attrs.get("href") or "#" for each in inside if each.tag == "a")
    if len(inside) == 120 or all(href.startswith(("#", "javascript:")) for href in links):
        return set()
    return set(map(_kind, inside)) if _AMOUNT.search(node.text()[:5000]) else set()


def _kind(node: LexborNode) -> tuple[str | None, ...]:
    classes = node.attrs.get("class") if node.is_element_node else None
    return node.tag, *(classes or "").split()[:1]


def _neighbours(node: LexborNode) -> Iterator[LexborNode]:
    before, after = node.prev, node.next
    for _ in range(4):
        yield from (each for each in (before, after) if each and each.is_element_node)
        before, after = before and before.prev, after and after.next
