"""Records: the fields that a source picks from a page."""

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.parse.numbers import read_number
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.sources.model import FieldRule, Recipe

Fields = dict[str, str | int | float | None]

_BREAKS = "br, p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6"


def read_records(page: Page, recipe: Recipe) -> list[Fields]:
    """One for each match of `items`; with no `items`, one for the page."""
    # An element that matches two selectors of a list is returned twice.
    items = {node.mem_id: node for node in page.tree.css(recipe.items or "html")}
    return [
        {name: _read(item, rule) for name, rule in recipe.fields.items()} for item in items.values()
    ]


def _read(item: LexborNode, rule: FieldRule) -> str | int | float | None:
    node = item.css_first(rule.css) if rule.css else item
    if node is None:
        return None
    text = node.attrs.get(rule.attribute.lower()) if rule.attribute else _text(node)
    return read_number(text) if text is not None and rule.kind == "number" else text


def _text(node: LexborNode) -> str:
    """Lines and cells are set apart, while `1,<b>980</b>` stays in one piece."""
    for block in node.css(_BREAKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return " ".join(node.text().split())
