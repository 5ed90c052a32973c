import pytest

from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.records import read_number, read_records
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


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("¥1,980", 1980),
        ("１，９８０円（税込）", 1980),
        ("4.5 out of 5", 4.5),
        ("1万2,800円", 12800),
        ("1.2万件", 12000),
        ("3千万円", 30_000_000),
        ("1億2千5百万", 125_000_000),
        ("1.2K ratings", 1200),
        ("5kg", 5),
        ("1,980 198pt", 1980),
        ("1\u00a0980 €", None),
        ("CHF 1'980", None),
        ("¥1, 980", None),
        ("-¥300", -300),
        ("ISO-9001", 9001),
        ("No.1", 1),
        ("$.99", 0.99),
        ("1.234,56 €", None),
        ("19,80", None),
        ("9" * 50, None),
        ("在庫なし", None),
    ],
)
def test_a_number_is_read_as_printed_and_never_guessed(text, number):
    assert read_number(text) == number
