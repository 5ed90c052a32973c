"""Records: the fields that a source picks from a page."""

from selectolax.lexbor import LexborNode

from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.parse.fields import in_time, read_field
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.product.auto import NoProductError, read_product
from plg_crawler_assets.crawler.sources.fields import AUTO_FIELDS
from plg_crawler_assets.crawler.sources.model import Recipe


def read_records(page: Page, recipe: Recipe, locale: str | None = None) -> list[Fields]:
    """One for each match of `items`; with no `items`, one for the page. Raises PageError."""
    if recipe.auto:
        return [_read_auto(page, recipe, locale)]
    fields = recipe.fields.items()
    return [
        {name: read_field(page, item, rule, locale) for name, rule in fields}
        for item in in_time(_items(page, recipe))
    ]


def text_of_items(page: Page, recipe: Recipe) -> str:
    return "".join(item.text() for item in _items(page, recipe))


def _read_auto(page: Page, recipe: Recipe, locale: str | None) -> Fields:
    """The table's own fields override the product's, and are enough where none is recognised."""
    root = _items(page, recipe)[0]
    own = {
        name: read_field(page, root, rule, locale)
        for name, rule in recipe.fields.items()
        # `price = { required = true }` insists on the product's price, and picks no other.
        if name not in AUTO_FIELDS or rule.model_fields_set != {"required"}
    }
    try:
        found = read_product(page, locale)
    except NoProductError:
        if all(own[name] is None for name in own if recipe.fields[name].value is None):
            raise
        found = dict.fromkeys(AUTO_FIELDS)
    if "price" in own:
        found["price_source"] = None if own["price"] is None else "fields"
    return found | own


def _items(page: Page, recipe: Recipe) -> list[LexborNode]:
    if not recipe.items:
        return [page.tree.root] if page.tree.root else []
    # An element that matches two selectors of a list is returned twice.
    return list({node.mem_id: node for node in page.tree.css(recipe.items)}.values())
