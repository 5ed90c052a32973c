"""Dealing the queued links out to a fixed pool of workers, host by host."""

import asyncio
import contextlib
import logging
import math
import time
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, NotYetError, Scope
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.models import Ending, Link
from plg_crawler_assets.crawler.urls import for_display, host_of

MAX_LANES = 1000
MIN_WINDOW = 64


class Ledger(Protocol):
    """Every link ever queued, under a unique key."""

    async def record(self, found: Sequence[Link], endings: Sequence[Ending]) -> None:
        """Never keep an ending without the links that came with it."""

    async def take(self, room: Mapping[str, int]) -> list[Link]:
        """Hold and return up to so many due links of each host."""

    async def hosts(self, limit: int) -> list[str]:
        """Those with links that are not finished with."""


@dataclass(slots=True)
class _Lane:
    links: deque[Link] = field(default_factory=deque)
    busy: int = 0
    listed: bool = False
    pause: asyncio.Task[None] | None = None


class Broker:
    """A host gets `per_host` workers at most, and none while it waits for its turn."""

    def __init__(self, ledger: Ledger, clock: Clock, per_host: int, poll_seconds: float) -> None:
        self._ledger = ledger
        self._clock = clock
        self._per_host = per_host
        self._poll_seconds = poll_seconds
        self._window = max(MIN_WINDOW, 4 * per_host)
        self._lanes: dict[str, _Lane] = {}
        self._ready: asyncio.Queue[_Lane] = asyncio.Queue()
        self._found: list[Link] = []
        self._endings: list[Ending] = []
        self._stirred: set[str] = set()
        self._woken = asyncio.Event()
        self._next_poll = -math.inf

    def poll_now(self) -> None:
        """For links that reached the ledger some other way."""
        self._next_poll = -math.inf
        self._woken.set()

    async def take(self) -> Link:
        """The caller must then `end` the link, or `put_back`."""
        while True:
            lane = await self._ready.get()
            lane.listed = False
            if lane.pause is None:
                link = lane.links.popleft()
                lane.busy += 1
                self._offer(lane)
                return link

    def put_back(self, link: Link, seconds: float) -> None:
        """Close the link's lane for a while."""
        lane = self._lanes[host_of(link.url)]
        lane.busy -= 1
        lane.links.appendleft(link)
        lane.pause = lane.pause or asyncio.create_task(self._reopen(lane, seconds))

    def end(self, ending: Ending, found: Sequence[Link]) -> None:
        host = host_of(ending.link.url)
        lane = self._lanes[host]
        lane.busy -= 1
        self._offer(lane)
        if not (lane.links or lane.busy):
            del self._lanes[host]
        self._found += found
        self._endings.append(ending)
        hosts = {host, *(host_of(link.url) for link in found)}
        self._stirred |= hosts
        if len(self._found) > 5000 or any(map(self._room, hosts)):
            self._woken.set()

    async def run(self, *, until_empty: bool) -> None:
        """Keep the lanes filled, and the ledger up to date."""
        try:
            while True:
                self._woken.clear()
                # Hosts stirred during the flush wait for the next, which records what stirred them.
                idle, stirred, self._stirred = not self._lanes, self._stirred, set()
                await self._flush()
                if time.monotonic() >= self._next_poll or (idle and until_empty):
                    self._next_poll = time.monotonic() + self._poll_seconds
                    hosts = await self._ledger.hosts(2 * MAX_LANES)
                    if until_empty and idle and not hosts:
                        return
                    stirred.update(hosts)
                await self._refill(stirred)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._poll_seconds):
                        await self._woken.wait()
        finally:
            for lane in self._lanes.values():
                if lane.pause:
                    lane.pause.cancel()

    def unrecorded(self) -> tuple[list[Link], list[Ending]]:
        """What the ledger still lacks, which the caller must record once `run` has ended."""
        return self._found[:], self._endings[:]

    async def _flush(self) -> None:
        found, endings = self.unrecorded()
        await self._ledger.record(found, endings)
        del self._found[: len(found)], self._endings[: len(endings)]

    async def _refill(self, stirred: set[str]) -> None:
        newcomers = list(stirred - self._lanes.keys())[: MAX_LANES - len(self._lanes)]
        hosts = [*(stirred & self._lanes.keys()), *newcomers]
        if room := {host: count for host in hosts if (count := self._room(host))}:
            for link in await self._ledger.take(room):
                host = host_of(link.url)
                lane = self._lanes.get(host) or self._lanes.setdefault(host, _Lane())
                lane.links.append(link)
                self._offer(lane)

    def _room(self, host: str) -> int:
        """0 until the lane is half empty, so that the ledger is read in batches."""
        held = len(lane.links) if (lane := self._lanes.get(host)) else 0
        return self._window - held if held <= self._window // 2 else 0

    def _offer(self, lane: _Lane) -> None:
        if lane.links and lane.busy < self._per_host and not (lane.listed or lane.pause):
            lane.listed = True
            self._ready.put_nowait(lane)

    async def _reopen(self, lane: _Lane, seconds: float) -> None:
        await self._clock.sleep(seconds)
        lane.pause = None
        self._offer(lane)


RECENT_URLS = 20_000


class Recent:
    """The URLs seen last, which spares the ledger's unique key nearly all duplicates."""

    def __init__(self, size: int = RECENT_URLS) -> None:
        self._size = size
        self._depths: OrderedDict[str, int] = OrderedDict()

    def news(self, urls: Iterable[str], depth: int) -> list[str]:
        """Those not lately seen at this depth or nearer the start."""
        depths, news = self._depths, []
        for url in urls:
            if depths.get(url, depth + 1) > depth:
                depths[url] = depth
                news.append(url)
            depths.move_to_end(url)
        while len(depths) > self._size:
            depths.popitem(last=False)
        return news


log = logging.getLogger(__name__)


class Crawl(Protocol):
    """What differs between the frontier of a server and one that runs alone."""

    def scope(self, link: Link) -> Scope: ...

    async def keep(self, link: Link, reply: Reply) -> list[Link]:
        """Store the page, and return its links that are to be queued."""

    def retry_seconds(self, link: Link, error: FetchError) -> float | None:
        """None gives the link up."""


@dataclass
class Workers:
    broker: Broker
    fetcher: Fetcher
    crawl: Crawl
    count: int
    pages_left: float = math.inf

    async def run(self, *, until_empty: bool) -> None:
        """It also ends when no pages are left."""
        pool = [asyncio.create_task(self._work()) for _ in range(self.count)]
        feeding = asyncio.create_task(self.broker.run(until_empty=until_empty))
        working = asyncio.gather(*pool)
        both: list[asyncio.Future[Any]] = [feeding, working]
        try:
            done, _ = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in (feeding, *pool):
                task.cancel()
            await asyncio.gather(feeding, working, *pool, return_exceptions=True)

    async def _work(self) -> None:
        # A page is booked before it is asked for, so that none is fetched past the limit.
        while self.pages_left > 0:
            self.pages_left -= 1
            if not await self._visit(await self.broker.take()):
                self.pages_left += 1
            await _let_the_others_catch_up()

    async def _visit(self, link: Link) -> bool:
        """Return whether it gave a page."""
        via = link.via.split()
        try:
            reply = await self.fetcher.step(link.url, self.crawl.scope(link), via)
            if isinstance(reply, Reply):
                await _let_the_others_catch_up()
                self.broker.end(Ending(link), await self.crawl.keep(link, reply))
                return True
            # Queued like a link, so that the unique key sees it and no worker waits for its host.
            self.broker.end(Ending(link), [link._replace(url=reply, via=" ".join(via), tries=0)])
        except NotYetError as turn:
            self.broker.put_back(link, turn.seconds)
        except FetchError as error:
            self.broker.end(Ending(link, error, self.crawl.retry_seconds(link, error)), [])
        except OSError:
            raise  # A page could not be stored, and nor could the next.
        except Exception as error:
            log.exception("The crawler met an error at %s.", for_display(link.url))
            fault = FetchError("crawler_error", type(error).__name__, link.url)
            self.broker.end(Ending(link, fault), [])
        return False


async def _let_the_others_catch_up() -> None:
    """Pages that arrive together are then read together, while the CPU's caches hold the parser."""
    await asyncio.sleep(0)
