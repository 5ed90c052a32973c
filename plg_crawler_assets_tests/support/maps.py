"""Consoles that are not like ours, each as its GB_CONSOLE_MAP."""

_SHARED = """
columns.id = "Key"
columns.schedule_id = "when"
columns.schedule_priority = "Rank"
columns.status = "Enabled"
columns.sending_status = "check"
columns.crawl_status = "Crawl State"
columns.crawl_config_id = "references"
"""

MAPS = {
    # No table and no column has our name.
    "renamed": f"""
[product]
table = "Order"
columns.input = "SKU"
columns.input_type = "desc"
columns.mall_id = "from"
{_SHARED}
[reviews]
table = "group"
columns.summary_wishlist_product_id = "OrderKey"
{_SHARED}
[category_ranking_group]
table = "Watched Shelves"
columns.category_id = "in"
columns.mall_id = "from"
{_SHARED}
[sq_ranking_group]
table = "select"
columns.keyword = "Like"
columns.mall_id = "from"
{_SHARED}
""",
    "single": "[sq_ranking_group]\n",
}
