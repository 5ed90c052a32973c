import pytest
from hypothesis import given
from hypothesis import strategies as st

from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.records import read_number, read_records
from plg_crawler_assets.crawler.sources.model import recipe_model
from plg_crawler_assets.crawler.urls import Base, is_trap, normalise
from plg_crawler_assets.domain.data_types import SEARCH_QUERY
from plg_crawler_assets_tests.crawler.samples import START

SITE = "http://shop.test"


def page(html):
    return Page(f"{SITE}/a/b/c", "text/html; charset=utf-8", html.encode())


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html; charset=Shift_JIS", "<title>①髙㈱</title>".encode("cp932")),
        ("text/html", "<meta charset=x-sjis><title>①髙㈱</title>".encode("cp932")),
        ("text/html; charset=EUC-JP", b"<title>\xad\xa1\xfc\xe2\xad\xea</title>"),
        ("text/html; charset=Shift_JIS", "<title>①髙㈱</title>".encode("utf-8-sig")),
        ("text/html", "<title>①髙㈱</title>".encode("utf-16")),
        ("text/html; charset=nonsense", "<title>①髙㈱</title>".encode()),
        ("", "<title>①髙㈱</title><p>日本語のページです。".encode("cp932")),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(content_type, body):
    assert Page(f"{SITE}/", content_type, body).title() == "①髙㈱"


def test_links_resolve_against_the_base_and_appear_once():
    html = '<base href="../"><a href="x#1"></a><a href=" x"></a><a href></a><a href="tel:1"></a>'
    assert page(html).links() == [f"{SITE}/a/x", f"{SITE}/a/"]


@pytest.mark.parametrize(
    "base",
    [
        *(SITE + path for path in ("/", "/a/b", "/a/b/", "/a?x=/y/z", "/a#/b", "/a//b", "/%7e/b")),
        SITE + "/b" * 2000,
        "https://user:secret@shop.test:8443/a/b",
        "ftp://shop.test/a/b",
    ],
    ids=lambda base: base[:40],
)
@given(
    st.lists(
        st.sampled_from(["x", "B.html", "/", "/", ".", "..", "%2e", "~", *"?:\\ お"]), max_size=6
    )
)
def test_the_short_cuts_resolve_a_link_as_the_url_parser_does(base, pieces):
    link = "".join(pieces)
    assert Base(base).resolve(link) == normalise(link, base)


@pytest.mark.parametrize(
    "base", ["/", "/a/b", "/a/b/", "/a?x=/y/z", "/a//b", "/a/" + "b/" * 2000], ids=len
)
def test_a_page_resolves_common_links_as_the_url_parser_does(base):
    url = SITE + base
    empty = Page(url, "text/html", b"")
    for href in ("x", ".", "..", "../x", "/x", "//other.test/x", "%2e%2e/x", "?q", ""):
        assert empty.resolve(href) == normalise(href, url)


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<TITLE>tea</TITLE><svg><title>icon</title></svg>", "tea"),
        ("<svg><g><title>icon</title></g></svg><title>tea</title>", "tea"),
        ("<svg><title>icon</title></svg>", ""),
    ],
)
def test_an_icon_s_title_is_not_the_page_s(html, title):
    assert page(html).title() == title


@pytest.mark.parametrize(
    ("charset", "query"),
    [
        ("Shift_JIS", "%82%A8%FB%FC"),
        ("EUC-JP", "%A4%AA%FC%E2"),
        ("latin1", "%26%2312362%3B%26%2339641%3B"),
        ("UTF-8", "%E3%81%8A%E9%AB%99"),
    ],
)
def test_a_link_s_query_is_written_in_the_page_s_encoding(charset, query):
    body = '<a href="/お?q=お髙&amp;p=2">'.encode("ascii", "xmlcharrefreplace")
    links = Page(f"{SITE}/", f"text/html; charset={charset}", body).links()
    assert links == [f"{SITE}/%E3%81%8A?q={query}&p=2"]


@pytest.mark.parametrize(
    "html",
    [
        "<frameset><frame src=x></frameset><noframes><p>no frames</p></noframes>",
        "<iframe src=x#top><p>no frames</p></iframe><iframe></iframe><a name=top></a>",
        "<meta http-equiv=Refresh content=\"0; URL='x'\"><meta http-equiv=refresh content=30>",
        "<body><meta http-equiv=refresh content='0;url=x'>",
        "<map><AREA HREF=x></map>",
        "<svg><a href=x></a><style>a {}</style><script>hidden()</script></svg>",
        '<base href="javascript:;"><a href=x></a>',
        "<base target=_top><base href=/a/b/><base href=/z/><a href=x></a>",
    ],
)
def test_other_ways_to_a_page_are_links_too_and_add_no_text(html):
    assert (page(html).links(), page(html).text()) == ([f"{SITE}/a/b/x"], "")


def test_an_empty_element_does_not_swallow_an_xhtml_page():
    body = b'<html><head><script src="a.js"/><title/></head><body>tea</body></html>'
    assert Page(f"{SITE}/", "application/xhtml+xml", body).text() == "tea"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('//<![CDATA[\n{"a": 1}\n//]]>', [{"a": 1}]),
        ('<!-- {"a": 1}; -->', [{"a": 1}]),
        ('{"a": 1,', []),
        ("[" * 400 + "]" * 400, []),
    ],
    ids=lambda value: str(value)[:12],
)
def test_json_ld_is_read_past_common_slips_unless_it_could_not_be_served(text, found):
    html = f'<script type="application/ld+json">{text}</script>'
    assert page(html).document("shop", START).json_ld_data == found


def test_a_document_holds_the_page_s_text_and_metadata():
    document = page("""<title> Green\ntea </title><link rel=canonical href="/tea">
        <meta name=Description content="Loose leaf"><meta property=og:title content=Tea>
        <script type="application/ld+json">{"name": "Tea"}</script>
        <script type="application/ld+json">{"price": NaN}</script>
        <body><p>one</p><p>two</p><script>hidden()</script><style>p {}</style>
    """).document("shop", START)
    assert (document.title, document.raw_text, document.word_count) == ("Green tea", "one two", 2)
    assert (document.meta_description, document.open_graph) == ("Loose leaf", {"title": "Tea"})
    assert (document.canonical_url, document.json_ld_data) == (f"{SITE}/tea", [{"name": "Tea"}])
    assert "hidden()" in document.raw_html


@pytest.mark.parametrize("html", ["", "<frameset></frameset>", "<svg><title> </title></svg>"])
def test_a_page_with_no_text_gives_an_empty_document(html):
    document = page(html).document("shop", START)
    assert (document.title, document.raw_text) == ("", "")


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


def test_spellings_of_one_url_have_one_normal_form():
    spellings = ["HTTP://Shop.test:80/x/../~%e3%81%8a#top", "http://me:pw@shop.test/%7Eお"]
    assert {normalise(url) for url in spellings} == {f"{SITE}/~%E3%81%8A"}


@pytest.mark.parametrize(
    ("path", "trap"),
    [("/a" * 3, False), ("/a" * 4, True), ("/a/b" * 3, False), ("/x" + "/a/b" * 4, True)],
)
def test_a_run_of_segments_may_repeat_three_times(path, trap):
    assert is_trap(SITE + path) is trap
