from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.records import read_records
from plg_crawler_assets.crawler.sources.model import recipe_model
from plg_crawler_assets.domain.data_types import SEARCH_QUERY

SITE = "http://shop.test"


def page(html):
    return Page(f"{SITE}/a/b/c", "text/html; charset=utf-8", html.encode())


def test_each_item_gives_one_record_with_none_for_what_it_lacks():
    fields = {"id": {"attribute": "data-id"}, "note": "p", "price": {"css": "i", "as": "number"}}
    recipe = recipe_model(SEARCH_QUERY)(url=f"{SITE}/{{keyword}}", items="li, .hit", fields=fields)
    html = "<li class=hit data-id=7><p>two<br>lines</p><i>1,<b>980</b>円</i><li>"
    assert read_records(page(html), recipe) == [
        {"id": "7", "note": "two lines", "price": 1980},
        {"id": None, "note": None, "price": None},
    ]


def test_a_field_is_sought_inside_its_item_first_and_a_bare_attribute_is_not_null():
    fields = {"name": "div", "sold": {"css": ".hit", "attribute": "data-sold"}}
    recipe = recipe_model(SEARCH_QUERY)(url=f"{SITE}/{{keyword}}", items=".hit", fields=fields)
    html = "<div class=hit data-sold>1.<div>tea</div></div><div class=hit>rice</div>"
    assert read_records(page(html), recipe) == [
        {"name": "tea", "sold": ""},
        {"name": "rice", "sold": None},
    ]
