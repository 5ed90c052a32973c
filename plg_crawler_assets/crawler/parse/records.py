"""Records: the fields that a source picks from a page."""

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.parse.fields import read_field
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.product.auto import FIELDS, NoProductError, read_product
from plg_crawler_assets.crawler.sources.model import Recipe


def read_records(page: Page, recipe: Recipe, locale: str | None = None) -> list[Fields]:
    """One for each match of `items`; with no `items`, one for the page. Raises PageError."""
    # With `auto`, a field that is only marked as required is still the product's own.
    fields = [
        (name, rule)
        for name, rule in recipe.fields.items()
        if not (recipe.auto and name in FIELDS and rule.model_fields_set == {"required"})
    ]
    records = [
        {name: read_field(page, item, rule, locale) for name, rule in fields}
        for item in _items(page, recipe)
    ]
    return [_with_auto(page, recipe, records[0], locale)] if recipe.auto else records


def text_of_items(page: Page, recipe: Recipe) -> str:
    return "".join(item.text() for item in _items(page, recipe))


def _with_auto(page: Page, recipe: Recipe, own: Fields, locale: str | None) -> Fields:
    """The table's own fields override the product's, and are enough where none is recognised."""
    try:
        found = read_product(page, locale)
    except NoProductError:
        if all(
            value is None or recipe.fields[name].value is not None for name, value in own.items()
        ):
            raise
        found = dict.fromkeys(FIELDS)
    if "price" in own:
        found["price_source"] = None if own["price"] is None else "fields"
    return found | own


def _items(page: Page, recipe: Recipe) -> list[LexborNode]:
    # An element that matches two selectors of a list is returned twice.
    return list({node.mem_id: node for node in page.tree.css(recipe.items or "html")}.values())
