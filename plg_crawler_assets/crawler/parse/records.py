"""Records: the fields that a source picks from a page."""

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.parse.numbers import read_number
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.sources.model import FieldRule, Recipe

Fields = dict[str, str | int | float | None]

_BREAKS = "br, p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6"


def read_records(page: Page, recipe: Recipe) -> list[Fields]:
    """One for each match of `items`; with no `items`, one for the page."""
    fields = recipe.fields.items()
    return [{name: _read(item, rule) for name, rule in fields} for item in _items(page, recipe)]


def text_of_items(page: Page, recipe: Recipe) -> str:
    return "".join(item.text() for item in _items(page, recipe))


def _items(page: Page, recipe: Recipe) -> list[LexborNode]:
    # An element that matches two selectors of a list is returned twice.
    return list({node.mem_id: node for node in page.tree.css(recipe.items or "html")}.values())


def _read(item: LexborNode, rule: FieldRule) -> str | int | float | None:
    node = _find(item, rule.css) if rule.css else item
    if node is None:
        return None
    text = _attribute(node, rule.attribute.lower()) if rule.attribute else _text(node)
    return read_number(text) if text is not None and rule.kind == "number" else text


def _find(item: LexborNode, css: str) -> LexborNode | None:
    """The first match inside the item, as in a browser; failing that, the item if it matches."""
    node = item.css_first(css)
    if node is None or node.mem_id != item.mem_id:
        return node
    return next((each for each in item.css(css) if each.mem_id != item.mem_id), item)


def _attribute(node: LexborNode, name: str) -> str | None:
    """A bare one, such as `disabled`, is empty text, and so differs from an absent one."""
    return (node.attrs.get(name) or "") if name in node.attrs else None


def _text(node: LexborNode) -> str:
    """Lines and cells are set apart, while `1,<b>980</b>` stays in one piece."""
    for block in node.css(_BREAKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return " ".join(node.text().split())
