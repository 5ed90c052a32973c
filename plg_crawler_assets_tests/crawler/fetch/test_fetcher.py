import asyncio
import gzip
import time
import tracemalloc
import zlib

import pytest

from plg_crawler_assets.crawler.fetch import robots
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import MAX_RETRY_AFTER_SECONDS, Fetcher, Limits, Scope
from plg_crawler_assets.crawler.fetch.transport import is_public
from plg_crawler_assets.http_replies import retry_after
from plg_crawler_assets_tests.crawler.samples import START
from plg_crawler_assets_tests.crawler.site import hang_up, in_sequence, redirect, reply

pytestmark = pytest.mark.anyio

PAGE = b"<html>%s</html>" % str(list(range(50))).encode()
PACKED = gzip.compress(PAGE, mtime=0)
GZIPPED = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"


@pytest.fixture
async def fetcher(clock):
    async with Fetcher(clock, Limits()) as opened:
        yield opened


def fetch(fetcher, site, path, delay=0, is_new=lambda url: True):
    hosts = frozenset([site.host])
    return fetcher.fetch(site.url + path, Scope(hosts, hosts, delay), is_new)


async def failure(fetching):
    with pytest.raises(FetchError) as caught:
        await fetching
    return caught.value


async def test_a_request_names_the_crawler_and_keeps_its_escapes(fetcher, site):
    site.pages["/a%2Fb?q=%26%2B"] = "hello"
    assert (await fetch(fetcher, site, "/a%2Fb?q=%26%2B")).body == b"hello"
    assert site.last_headers["User-Agent"].startswith("plg-crawler/")


@pytest.mark.parametrize(
    ("status", "retryable"), [(403, False), (404, False), (410, False), (429, True), (502, True)]
)
async def test_a_status_is_sorted_by_whether_it_is_retryable(fetcher, site, status, retryable):
    site.otherwise = reply(status=status)
    error = await failure(fetch(fetcher, site, "/a?key=secret"))
    assert (str(error), error.retryable) == (f"HTTP {status} ({site.url}/a)", retryable)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_robots_txt_is_obeyed_and_read_once(fetcher, site, encoding):
    site.pages["/robots.txt"] = reply("User-agent: *\nDisallow: /cart\n".encode(encoding))
    site.otherwise = "page"
    error, _ = await asyncio.gather(
        failure(fetch(fetcher, site, "/cart")), fetch(fetcher, site, "/a")
    )
    assert (error.cause, error.retryable) == ("robots_forbidden", False)
    assert site.requests == ["/robots.txt", "/a"]


RULES = "User-agent: *\nDisallow: /cart\nDisallow: /お茶\n"


@pytest.mark.parametrize(
    "body",
    [
        RULES.encode() + b"# caf\xe9\n",
        RULES.encode() + b"# cafe\xe9\n",
        RULES.encode("utf-8-sig") + b"#\xff\n",
        (RULES + "# お茶\n" * 100_000).encode(),
        (RULES + "# お茶\n" * 100_000).encode("utf-16"),
        ("\ufeff" + RULES + "# お茶\n" * 100_000).encode("utf-16-be"),
    ],
    ids=["odd length", "even length", "after a BOM", "cut UTF-8", "cut UTF-16", "cut UTF-16BE"],
)
async def test_a_robots_txt_with_stray_bytes_or_cut_short_is_obeyed(fetcher, site, body):
    site.pages["/robots.txt"] = reply(body)
    site.otherwise = "page"
    for path in ("/cart", "/%E3%81%8A%E8%8C%B6"):
        assert (await failure(fetch(fetcher, site, path))).cause == "robots_forbidden"
    assert (await fetch(fetcher, site, "/a")).body == b"page"


async def test_a_failing_robots_txt_closes_the_host_for_a_while(fetcher, site, clock):
    site.pages |= {"/robots.txt": in_sequence(reply(status=503), reply()), "/a": "page"}
    for _ in range(2):
        assert (await failure(fetch(fetcher, site, "/a"))).retryable
    assert site.requests == ["/robots.txt"]
    clock.seconds += 60
    assert (await fetch(fetcher, site, "/a")).body == b"page"


async def test_a_redirected_and_huge_robots_txt_still_counts(fetcher, site):
    site.pages["/robots.txt"] = redirect("/rules")
    site.pages["/rules"] = "User-agent: plg-crawler\nDisallow: /\n" + "# filler\n" * 200_000
    assert (await failure(fetch(fetcher, site, "/a"))).cause == "robots_forbidden"


@pytest.mark.parametrize(("crawl_delay", "gap"), [(1, 2), (5, 5)])
async def test_requests_to_a_host_keep_the_longer_delay(fetcher, site, clock, crawl_delay, gap):
    site.pages["/robots.txt"] = f"User-agent: *\nCrawl-delay: {crawl_delay}\n"
    site.otherwise = "page"
    await asyncio.gather(*(fetch(fetcher, site, f"/{n}", delay=2) for n in range(4)))
    assert clock.seconds == 4 * gap


async def test_retry_after_holds_that_host_and_no_other(fetcher, site, other_site, clock):
    site.pages["/a"] = in_sequence(reply(status=429, Retry_After="120"), reply("page"))
    other_site.otherwise = "page"
    assert (await failure(fetch(fetcher, site, "/a"))).retry_after == 120
    await fetch(fetcher, other_site, "/a")
    assert clock.seconds == 0
    await fetch(fetcher, site, "/a")
    assert clock.seconds == 120


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("Thu, 01 Jan 2026 00:01:30 GMT", 90), ("9" * 5000, 86_400), ("soon", 0), ("-5", 0), ("", 0)],
    ids=lambda value: str(value)[:12],
)
def test_retry_after_is_read_in_either_form_and_bounded(header, seconds):
    assert retry_after(header, START, MAX_RETRY_AFTER_SECONDS) == seconds


async def test_five_redirects_are_followed_and_six_are_not(fetcher, site):
    site.pages |= {f"/{n}": redirect(f"/{n + 1}") for n in range(6)} | {"/6": "end"}
    assert (await fetch(fetcher, site, "/1")).url == f"{site.url}/6"
    assert (await failure(fetch(fetcher, site, "/0"))).cause == "bad_redirect"


async def test_each_redirect_is_checked_like_a_link(fetcher, site, other_site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /cart\n"
    causes = {
        f"{other_site.url}/": "out_of_scope",
        "/cart": "robots_forbidden",
        "/seen": "duplicate",
        "/a": "bad_redirect",
        f"ftp://{other_site.host}/": "bad_redirect",
        "/x/x/x/x/": "trap",
    }
    for location, cause in causes.items():
        site.pages["/a"] = redirect(location)
        fetching = fetch(fetcher, site, "/a", is_new=lambda url: "seen" not in url)
        assert (await failure(fetching)).cause == cause
    assert (set(site.page_requests), other_site.requests) == ({"/a"}, [])


async def test_a_location_in_shift_jis_is_sent_back_as_it_came(fetcher, site):
    site.pages["/a"] = redirect("/お".encode("cp932").decode("latin-1"))
    site.pages["/%82%A8"] = "page"
    assert (await fetch(fetcher, site, "/a")).body == b"page"


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
async def test_a_private_host_that_was_not_named_gets_no_request(fetcher, site, name):
    url = site.url.replace("127.0.0.1", name) + "/"
    error = await failure(fetcher.fetch(url, Scope(None, frozenset(), 0), bool))
    assert (error.cause, error.retryable, site.requests) == ("private_address", False, [])


def test_only_globally_routed_addresses_are_public():
    private = "10.0.0.1 100.64.0.1 169.254.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1 fec0::1"
    disguised = "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1"
    assert [a for a in f"{private} {disguised}".split() if is_public(a)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"]))


async def test_a_gzip_bomb_is_cut_off_in_bounded_memory(fetcher, site):
    site.pages["/a"] = reply(gzip.compress(bytes(2**22)) * 500, Content_Encoding="gzip")
    tracemalloc.start()
    try:
        error = await failure(fetch(fetcher, site, "/a"))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert error.cause == "too_large"
    assert peak < 4 * Limits().max_bytes


async def test_a_body_that_drips_for_ever_times_out(site, clock):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            handler.wfile.write(b".")
            time.sleep(0.01)

    site.otherwise = site.pages["/robots.txt"] = drip
    async with Fetcher(clock, Limits(timeout_seconds=0.1)) as fetcher:
        error = await failure(fetch(fetcher, site, "/a"))
    assert error.retryable
    assert "no whole reply within 0.1 s" in str(error)


@pytest.mark.parametrize(
    "raw",
    [
        b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\njunk",
        GZIPPED + PACKED[:-20],
        b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\njunk",
        b"\x1b[2J not HTTP\r\n\r\n",
    ],
    ids=len,
)
async def test_a_broken_reply_is_never_taken_for_a_page(fetcher, site, raw):
    site.otherwise = lambda handler: (handler.wfile.write(raw), hang_up(handler))
    assert (await failure(fetch(fetcher, site, "/a"))).cause == "bad_response"


@pytest.mark.parametrize(
    "raw",
    [
        GZIPPED + PACKED,
        GZIPPED + PACKED[:-8],
        GZIPPED + PACKED + b"<!-- 0.1 s -->",
        GZIPPED.replace(b"gzip", b"x-gzip") + PACKED,
        GZIPPED.replace(b"gzip", b"UTF-8") + PAGE,
        b"HTTP/1.1 200 OK\r\nContent-Type: text/html, text/html\r\n\r\n" + PAGE,
        b"HTTP/1.1 200 OK\r\nContent-Type: TEXT/HTML charset=utf-8\r\n\r\n" + PAGE,
        b"HTTP/1.1 200 OK\r\n" + b"Set-Cookie: a=b\r\n" * 200 + b"\r\n" + PAGE,
    ],
    ids=len,
)
async def test_a_sloppy_reply_that_holds_the_whole_page_is_taken(fetcher, site, raw):
    site.otherwise = lambda handler: (handler.wfile.write(raw), hang_up(handler))
    assert (await fetch(fetcher, site, "/a")).body == PAGE


async def test_a_long_wait_that_a_host_asks_for_is_logged(fetcher, site, caplog):
    site.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 600\n"
    site.otherwise = reply(status=403, Retry_After="3600")
    await failure(fetch(fetcher, site, "/a"))
    assert caplog.messages == [
        f"{site.url}/robots.txt asks for 600 s between requests.",
        f"{site.host} asks for a wait of 3600 s.",
    ]


async def test_a_dropped_request_is_repeated_once_after_the_host_s_delay(fetcher, site, clock):
    site.pages["/a"] = hang_up
    assert (await failure(fetch(fetcher, site, "/a", delay=3))).retryable
    assert (site.page_requests, clock.seconds) == (["/a", "/a"], 6)


@pytest.mark.parametrize(
    "answer",
    [
        reply(b"%PDF", Content_Type="application/pdf"),
        reply(b"\x89PNG\0", Content_Type=""),
        reply(status=204),
        reply("half", status=206),
    ],
)
async def test_what_is_not_an_html_page_fails_for_good(fetcher, site, answer):
    site.otherwise = answer
    error = await failure(fetch(fetcher, site, "/a"))
    assert (error.cause, error.retryable) == ("not_html", False)


@pytest.mark.parametrize(
    ("codings", "body"),
    [
        ("gzip, gzip", gzip.compress(PACKED)),
        ("gzip\r\nContent-Encoding: gzip", gzip.compress(PACKED)),
        ("deflate, identity, GZIP", gzip.compress(zlib.compress(PAGE))),
        ("gzip, gzip", PACKED),
    ],
    ids=["twice", "on two lines", "mixed", "announced twice"],
)
async def test_several_codings_are_undone_in_turn(fetcher, site, codings, body):
    site.otherwise = reply(body, Content_Encoding=codings)
    assert (await fetch(fetcher, site, "/a")).body == PAGE


async def test_a_bomb_in_two_codings_and_a_cut_deflate_stream_are_refused(site, clock):
    site.pages["/a"] = reply(
        gzip.compress(gzip.compress(bytes(2**22))), Content_Encoding="gzip, gzip"
    )
    site.pages["/b"] = reply(zlib.compress(PAGE)[:-20], Content_Encoding="deflate")
    async with Fetcher(clock, Limits(max_bytes=2**16)) as fetcher:
        causes = [(await failure(fetch(fetcher, site, path))).cause for path in ("/a", "/b")]
    assert causes == ["too_large", "bad_response"]


async def test_a_page_that_sets_a_cookie_and_redirects_to_itself_is_fetched_once_more(
    fetcher, site
):
    again = reply(status=302, Location="/a", Set_Cookie="seen=1")
    scope = Scope(None, frozenset([site.host]), 0)
    site.pages["/a"] = in_sequence(again, reply("page"), again)
    assert (await fetcher.step(f"{site.url}/a", scope, [])).body == b"page"
    assert site.last_headers["Cookie"] == "seen=1"
    assert (await failure(fetch(fetcher, site, "/a"))).cause == "bad_redirect"


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("User-agent: plg|Disallow: /", "/a", True),
        ("User-agent: *|Disallow: /|User-agent: plg|Allow: /", "/a", False),
        ("User-agent: PLG-Crawler/2.0|Disallow: /|User-agent: *|Allow: /", "/a", False),
        ("User-agent: plg-crawler|Crawl-delay: 0|User-agent: other|Disallow: /", "/a", False),
        ("User-agent: plg-crawler|Disallow:|User-agent: *|Disallow: /", "/a", True),
        ("User-agent: *|Disallow: /|User-agent: plg-crawler", "/a", True),
        (
            "User-agent: *|Disallow: /b|User-agent: x|Allow: /|User-agent: *|Disallow: /a",
            "/a",
            False,
        ),
        ("Disallow: /|User-agent: *|Disallow: /b", "/a", True),
        ("User-agent: *|Disallow: /|Allow: /a/index.html", "/a/", False),
        ("User-agent: *|Disallow: /|Allow: /a/index.html", "/a/index.html", True),
        ("User-agent: *|Disallow: /a|Allow: /a", "/a", True),
        ("User-agent: *|Allow: /a|Disallow: /a/*.php$", "/a/b.php", False),
        ("User-agent: *|Disallow: /a$", "/ab", True),
        ("User-agent: *|Disallow: /%7Ea", "/~a", False),
        ("User-agent: *|Disallow: /a%2Fb", "/a/b", True),
        ("User-agent: *|Disallow: /a-%2A", "/a-*", False),
        ("User-agent: *|Disallow: /A", "/a", True),
        ("User-agent: *|Disallow: /*?", "/a?", False),
        ("User-agent: *|# one\u2028Disallow: /", "/a", True),
    ],
)
def test_robots_txt_is_read_as_rfc_9309_says(rules, path, allowed):
    parsed = robots.parse(rules.replace("|", "\n"))
    assert parsed.can_fetch(f"http://shop.test{path}", robots.PRODUCT_TOKEN) == allowed
