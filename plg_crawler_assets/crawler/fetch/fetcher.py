"""Fetching a page: each hop of the way is checked, paced and limited."""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch import robots
from plg_crawler_assets.crawler.fetch.failures import FetchError, status_error
from plg_crawler_assets.crawler.fetch.proxies import ProxyDownError, ProxyPool
from plg_crawler_assets.crawler.fetch.transport import Reply, Request, Transport
from plg_crawler_assets.crawler.urls import host_of, is_trap, normalise
from plg_crawler_assets.http_replies import retry_after

_RECHECK_SECONDS = 0.01

log = logging.getLogger(__name__)
MAX_REDIRECTS = 5
MAX_RETRY_AFTER_SECONDS = 86_400
_REDIRECTS = (301, 302, 303, 307, 308)
_NO_WHOLE_PAGE = (204, 205, 206)


@dataclass(slots=True)
class _Host:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_request: float = -math.inf
    not_before: float = -math.inf


class Throttle:
    """Keeps the gap between requests to one host, whoever makes them."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)

    async def wait(self, name: str, delay: float) -> None:
        """Return when a request may start, with `delay` seconds clear on either side of it."""
        host = self._hosts[name]
        async with host.lock:
            # A loop, because a hold may arrive during the sleep.
            while (wait := self._remaining(host, delay)) > 0:
                await self._clock.sleep(wait)
            host.last_request = self._clock.monotonic()
            host.not_before = host.last_request + delay

    def seconds_to_wait(self, name: str, delay: float) -> float:
        """0 if `wait` would return at once. Those already waiting come first."""
        host = self._hosts[name]
        return max(self._remaining(host, delay), _RECHECK_SECONDS if host.lock.locked() else 0)

    def hold(self, name: str, seconds: float) -> None:
        host = self._hosts[name]
        host.not_before = max(host.not_before, self._clock.monotonic() + seconds)

    def _remaining(self, host: _Host, delay: float) -> float:
        return max(host.not_before, host.last_request + delay) - self._clock.monotonic()


@dataclass(frozen=True)
class Limits:
    timeout_seconds: float = 30
    max_bytes: int = 10 * 1024 * 1024
    robots_retry_seconds: float = 60


@dataclass(frozen=True)
class Scope:
    """Where one crawl may go, and how fast."""

    hosts: frozenset[str] | None
    """None allows any."""
    named_hosts: frozenset[str]
    """Those that the operator spelled out, which alone may have a private address."""
    delay_seconds: float = 1

    def holds(self, url: str) -> bool:
        return self.hosts is None or host_of(url) in self.hosts


class ThrottledError(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Fetcher:
    """One for a process: connections, robots rules and pacing are shared by all its crawls."""

    def __init__(self, clock: Clock, limits: Limits, proxies: Sequence[str] = ()) -> None:
        self._clock = clock
        self._limits = limits
        self._throttle = Throttle(clock)
        self._proxies = ProxyPool(proxies, clock)
        self._robots = robots.Robots(clock, limits.robots_retry_seconds)

    async def __aenter__(self) -> Self:
        self._transport = Transport(self._limits.timeout_seconds)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    async def fetch(self, url: str, scope: Scope, is_new: Callable[[str], bool]) -> Reply:
        """Return a whole HTML page, or raise FetchError. `is_new` is called for each redirect."""
        visited: list[str] = []
        while True:
            _check_bounds(url, scope)
            if visited and not is_new(url):
                raise FetchError("duplicate", "redirected to a page already seen", url)
            found = await self._hop(url, scope, await self._delay_for(url, scope), visited)
            if isinstance(found, Reply):
                return found
            url = found

    async def step(self, url: str, scope: Scope, visited: list[str]) -> Reply | str:
        """Return a whole page, or where it redirects to; then `visited` has gained `url`.

        Raises FetchError, and ThrottledError rather than wait out the host's delay.
        """
        _check_bounds(url, scope)
        self._raise_if_throttled(url, scope.delay_seconds)
        delay = await self._delay_for(url, scope)
        self._raise_if_throttled(url, delay)
        found = await self._hop(url, scope, delay, visited)
        if isinstance(found, str):
            _check_bounds(found, scope)
        return found

    def _raise_if_throttled(self, url: str, delay: float) -> None:
        if (seconds := self._throttle.seconds_to_wait(host_of(url), delay)) > 0:
            raise ThrottledError(seconds)

    async def _delay_for(self, url: str, scope: Scope) -> float:
        crawl_delay = await self._robots.admit(url, partial(self._download_robots, scope))
        return max(scope.delay_seconds, crawl_delay)

    async def _hop(self, url: str, scope: Scope, delay: float, visited: list[str]) -> Reply | str:
        reply = await self._get(url, scope, delay, self._limits.max_bytes, html_only=True)
        return _next_hop(reply, visited) if reply.status in _REDIRECTS else self._whole_page(reply)

    def _whole_page(self, reply: Reply) -> Reply:
        if reply.status in _NO_WHOLE_PAGE:
            raise FetchError("not_html", f"HTTP {reply.status}, which is no whole page", reply.url)
        if not reply.is_html:
            detail = f"not an HTML page but {reply.content_type[:60] or 'binary data'!a}"
            raise FetchError("not_html", detail, reply.url)
        if len(reply.body) > self._limits.max_bytes:
            detail = f"the page is larger than {self._limits.max_bytes:,} bytes"
            raise FetchError("too_large", detail, reply.url)
        return reply

    async def _download_robots(self, scope: Scope, url: str) -> bytes:
        """RFC 9309 lets this one redirect to any host; the public-address rule still holds."""
        visited: list[str] = []
        while True:
            delay = scope.delay_seconds
            reply = await self._get(url, scope, delay, robots.MAX_BYTES, html_only=False)
            if reply.status not in _REDIRECTS:
                return reply.body
            url = _next_hop(reply, visited)

    async def _get(
        self, url: str, scope: Scope, delay: float, max_bytes: int, *, html_only: bool
    ) -> Reply:
        """Return a success or a redirect."""
        host = host_of(url)
        request = Request(url, host in scope.named_hosts, max_bytes, html_only)

        async def attempt() -> Reply:
            while True:
                # The proxy first: requests that waited for one must not then leave together.
                proxy = await self._proxies.proxy_for(host)
                await self._throttle.wait(host, delay)
                if proxy is None:
                    return await self._transport.get(request)
                try:
                    return await self._transport.get_through(proxy.url, request)
                except ProxyDownError as error:
                    self._proxies.cool_down(proxy, error)

        try:
            reply = await attempt()
        except FetchError as error:
            if error.cause != "dropped":
                raise
            # Servers close idle connections, at times just as one is reused.
            reply = await attempt()
        if 200 <= reply.status < 300:
            return reply
        wait = retry_after(reply.retry_after, self._clock.now(), MAX_RETRY_AFTER_SECONDS)
        self._throttle.hold(host, wait)
        if wait >= robots.LONG_WAIT_SECONDS:
            log.warning("%s asks for a wait of %.0f s.", host, wait)
        if reply.status in _REDIRECTS:
            return reply
        raise status_error(reply.status, url, wait)


def _check_bounds(url: str, scope: Scope) -> None:
    if not scope.holds(url):
        raise FetchError("out_of_scope", "the host is outside this crawl", url)
    if is_trap(url):
        raise FetchError("trap", "the URL is too long or repeats itself", url)


def _next_hop(reply: Reply, visited: list[str]) -> str:
    """Where a redirect leads. Adds the hop just made to `visited`."""
    visited.append(reply.url)
    url = normalise(_escape_raw_bytes(reply.location), reply.url) if reply.location else None
    if url is None:
        raise FetchError("bad_redirect", "redirected to no http or https address", reply.url)
    if url in visited:
        raise FetchError("bad_redirect", "redirected in a loop", visited[0])
    if len(visited) > MAX_REDIRECTS:
        raise FetchError("bad_redirect", f"more than {MAX_REDIRECTS} redirects", visited[0])
    return url


def _escape_raw_bytes(location: str) -> str:
    """A browser sends a header's non-ASCII bytes back as they came, whatever their encoding."""
    raw = location.encode(errors="surrogateescape")
    return "".join(chr(byte) if byte < 0x80 else f"%{byte:02X}" for byte in raw)
