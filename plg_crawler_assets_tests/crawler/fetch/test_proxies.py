"""The proxy pool, with real tinyproxy, whose Via header tells a site which one it was."""

import asyncio
import socket

import pytest

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits, Scope
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.settings import SettingError
from plg_crawler_assets_tests.crawler.site import hang_up, reply
from plg_crawler_assets_tests.support.programs import Tinyproxy
from plg_crawler_assets_tests.support.servers import freeze

pytestmark = pytest.mark.anyio


@pytest.fixture
def proxies(site, other_site):
    for each in (site, other_site):
        each.otherwise = lambda handler: reply(handler.headers.get("Via", "direct"))(handler)
    with Tinyproxy("hunter2") as first, Tinyproxy("hunter2") as second:
        yield first, second


def pool(clock, proxies, **limits):
    return Fetcher(clock, Limits(**limits), [proxy.url for proxy in proxies])


async def route(fetcher, site, path="/"):
    """The port of the proxy that carried a request."""
    hosts = frozenset([site.host])
    page = await fetcher.fetch(site.url + path, Scope(hosts, hosts, 0), bool)
    return int(page.body.split()[1].removeprefix(b"proxy"))


async def test_a_host_keeps_its_proxy_until_that_dies_and_then_keeps_the_new_one(
    proxies, site, other_site, clock, caplog
):
    first, second = proxies
    async with pool(clock, proxies) as fetcher:
        routes = [await route(fetcher, each) for each in (site, other_site, other_site, site)]
        assert routes == [first.port, second.port, second.port, first.port]
        first.stop()
        assert await route(fetcher, site) == second.port
        first.start()
        clock.seconds += 300
        assert await route(fetcher, site) == second.port
    assert f"127.0.0.1:{first.port} is skipped" in caplog.text
    assert "hunter2" not in caplog.text
    assert "Proxy-Authorization" not in site.last_headers


async def test_with_no_healthy_proxy_it_waits_and_never_goes_direct(proxies, site):
    class HeldClock(Clock):
        seconds, asleep, woken = 0, asyncio.Event(), asyncio.Event()

        def monotonic(self):
            return self.seconds

        async def sleep(self, seconds):
            self.asleep.set()
            await self.woken.wait()
            self.seconds += seconds

    clock = HeldClock()
    for proxy in proxies:
        proxy.stop()
    async with pool(clock, proxies) as fetcher:
        fetching = asyncio.create_task(route(fetcher, site))
        await asyncio.wait_for(clock.asleep.wait(), 30)
        assert site.requests == []
        proxies[1].start()
        clock.woken.set()
        assert (await fetching, clock.seconds) == (proxies[1].port, 300)


@pytest.mark.slow
async def test_a_proxy_that_accepts_but_never_answers_is_left_too(proxies, site, clock):
    freeze(proxies[0].process)
    async with pool(clock, proxies, timeout_seconds=2) as fetcher:
        assert await route(fetcher, site) == proxies[1].port


async def test_a_site_s_fault_is_not_held_against_its_proxy(proxies, site, clock, caplog):
    site.pages |= {"/drop": hang_up, "/busy": reply(status=503), "/members": reply(status=401)}
    async with pool(clock, proxies) as fetcher:
        for path in ("/drop", "/busy", "/members"):
            with pytest.raises(FetchError):
                await route(fetcher, site, path)
        assert (await route(fetcher, site), caplog.text) == (proxies[0].port, "")


@pytest.mark.parametrize("login", ["", "crawler:wrong@"])
async def test_a_proxy_that_refuses_the_login_rests(proxies, site, clock, caplog, login):
    proxies[0].url = f"http://{login}127.0.0.1:{proxies[0].port}"
    async with pool(clock, proxies) as fetcher:
        assert await route(fetcher, site) == proxies[1].port
    assert "refused the user name or password" in caplog.text


async def test_a_proxy_is_not_sent_to_a_private_host(site, clock, monkeypatch):
    found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", site.server_address)]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    async with Fetcher(clock, Limits(), [site.url]) as fetcher:
        with pytest.raises(FetchError, match="no public address"):
            await fetcher.fetch("http://inside.test/", Scope(None, frozenset(), 0), bool)
    assert site.requests == []


@pytest.mark.parametrize(
    "urls", [",", "socks5://me:hunter2@p:1", "me:hunter2@p:1", "http://me:1/hunter2@p:1"]
)
def test_an_unusable_list_is_refused_without_being_shown(urls):
    with pytest.raises(SettingError, match="CRAWLER_PROXY_POOL_URLS") as caught:
        CrawlerSettings.load(crawler_proxy_pool_urls=urls)
    assert "hunter2" not in str(caught.value)


def test_a_list_may_have_spaces_and_a_last_comma():
    settings = CrawlerSettings.load(crawler_proxy_pool_urls=" http://a:1, https://me:p%40@b ,")
    assert settings.proxies() == ["http://a:1", "https://me:p%40@b"]
