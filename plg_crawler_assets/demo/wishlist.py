"""The sample wishlist: rows of all four types, for the sample shop."""

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.reports import highest_id
from plg_crawler_assets.console_db.setup import NewRows, add_mall, insert_rows
from plg_crawler_assets.demo.catalog import (
    WISHLIST_CATEGORIES,
    WISHLIST_KEYWORDS,
    WISHLIST_PRODUCTS,
)
from plg_crawler_assets.domain.data_types import (
    CATEGORY,
    DATA_TYPES,
    PRODUCT,
    REVIEWS,
    SEARCH_QUERY,
)

_MALL_ID = 1
_HOURLY = {"schedule_id": 2, "schedule_priority": 1}


def seed_wishlist(console: Console) -> None:
    """Only into empty tables, so that a second start keeps the user's edits."""
    if all(highest_id(console, data_type) is None for data_type in DATA_TYPES):
        add_mall(console, _MALL_ID)
        insert_rows(console, _sample_rows())


def _sample_rows() -> NewRows:
    in_shop = {"mall_id": _MALL_ID, **_HOURLY}
    products = dict(enumerate(WISHLIST_PRODUCTS, start=1))
    return {
        PRODUCT: [
            {"id": row_id, "input": code, "input_type": code_type, **in_shop}
            for row_id, (code, code_type) in products.items()
        ],
        REVIEWS: [{"summary_wishlist_product_id": row_id, **_HOURLY} for row_id in products],
        CATEGORY: [{"category_id": category, **in_shop} for category in WISHLIST_CATEGORIES],
        SEARCH_QUERY: [{"keyword": keyword, **in_shop} for keyword in WISHLIST_KEYWORDS],
    }
