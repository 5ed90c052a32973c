"""Records: the fields that a source picks from a page."""

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.parse.fields import read_field
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.sources.model import Recipe


def read_records(page: Page, recipe: Recipe, locale: str | None = None) -> list[Fields]:
    """One for each match of `items`; with no `items`, one for the page."""
    fields = recipe.fields.items()
    return [
        {name: read_field(page, item, rule, locale) for name, rule in fields}
        for item in _items(page, recipe)
    ]


def text_of_items(page: Page, recipe: Recipe) -> str:
    return "".join(item.text() for item in _items(page, recipe))


def _items(page: Page, recipe: Recipe) -> list[LexborNode]:
    # An element that matches two selectors of a list is returned twice.
    return list({node.mem_id: node for node in page.tree.css(recipe.items or "html")}.values())
