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
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Scope, ThrottledError
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.models import Link, LinkResult
from plg_crawler_assets.crawler.urls import for_display, host_of

MAX_SLOTS = 1000
MIN_WINDOW = 64
RECENT_URLS = 20_000

log = logging.getLogger(__name__)


class LinkQueue(Protocol):
    """Every link ever queued, under a unique key."""

    async def record(self, found: Sequence[Link], results: Sequence[LinkResult]) -> None:
        """Never keep a result without the links that came with it."""

    async def take(self, room: Mapping[str, int]) -> list[Link]:
        """Hold and return up to so many due links of each host."""

    async def hosts(self, limit: int) -> list[str]:
        """Those with links that are not finished with."""


@dataclass(slots=True)
class _Slot:
    links: deque[Link] = field(default_factory=deque)
    busy: int = 0
    listed: bool = False
    pause: asyncio.Task[None] | None = None


class Broker:
    """Holds the queue's next links in memory, in a slot for each host.

    A host gets `per_host` workers at most, and none while it is throttled.
    """

    def __init__(self, queue: LinkQueue, clock: Clock, per_host: int, poll_seconds: float) -> None:
        self._queue = queue
        self._clock = clock
        self._per_host = per_host
        self._poll_seconds = poll_seconds
        self._window = max(MIN_WINDOW, 4 * per_host)
        self._slots: dict[str, _Slot] = {}
        self._ready: asyncio.Queue[_Slot] = asyncio.Queue()
        self._found: list[Link] = []
        self._results: list[LinkResult] = []
        self._changed: set[str] = set()
        self._woken = asyncio.Event()
        self._next_poll = -math.inf

    def poll_now(self) -> None:
        """For links that reached the queue some other way."""
        self._next_poll = -math.inf
        self._woken.set()

    async def take(self) -> Link:
        """The caller must then `end` the link, or `put_back`."""
        while True:
            slot = await self._ready.get()
            slot.listed = False
            if slot.pause is None:
                link = slot.links.popleft()
                slot.busy += 1
                self._offer(slot)
                return link

    def put_back(self, link: Link, seconds: float) -> None:
        """Close the link's slot for a while."""
        slot = self._slots[host_of(link.url)]
        slot.busy -= 1
        slot.links.appendleft(link)
        slot.pause = slot.pause or asyncio.create_task(self._reopen(slot, seconds))

    def end(self, result: LinkResult, found: Sequence[Link]) -> None:
        host = host_of(result.link.url)
        slot = self._slots[host]
        slot.busy -= 1
        self._offer(slot)
        if not (slot.links or slot.busy):
            del self._slots[host]
        self._found += found
        self._results.append(result)
        hosts = {host, *(host_of(link.url) for link in found)}
        self._changed |= hosts
        if len(self._found) > 5000 or any(map(self._room, hosts)):
            self._woken.set()

    async def run(self, *, until_empty: bool) -> None:
        """Keep the slots filled, and the queue up to date."""
        try:
            while True:
                self._woken.clear()
                # Hosts that change during the flush wait for the next, which records the change.
                idle, changed, self._changed = not self._slots, self._changed, set()
                await self._flush()
                if time.monotonic() >= self._next_poll or (idle and until_empty):
                    self._next_poll = time.monotonic() + self._poll_seconds
                    hosts = await self._queue.hosts(2 * MAX_SLOTS)
                    if until_empty and idle and not hosts:
                        return
                    changed.update(hosts)
                await self._refill(changed)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._poll_seconds):
                        await self._woken.wait()
        finally:
            for slot in self._slots.values():
                if slot.pause:
                    slot.pause.cancel()

    def unrecorded(self) -> tuple[list[Link], list[LinkResult]]:
        """What the queue still lacks, which the caller must record once `run` has ended."""
        return self._found[:], self._results[:]

    async def _flush(self) -> None:
        found, results = self.unrecorded()
        await self._queue.record(found, results)
        del self._found[: len(found)], self._results[: len(results)]

    async def _refill(self, changed: set[str]) -> None:
        newcomers = list(changed - self._slots.keys())[: MAX_SLOTS - len(self._slots)]
        hosts = [*(changed & self._slots.keys()), *newcomers]
        if room := {host: count for host in hosts if (count := self._room(host))}:
            for link in await self._queue.take(room):
                host = host_of(link.url)
                slot = self._slots.get(host) or self._slots.setdefault(host, _Slot())
                slot.links.append(link)
                self._offer(slot)

    def _room(self, host: str) -> int:
        """0 until the slot is half empty, so that the queue is read in batches."""
        held = len(slot.links) if (slot := self._slots.get(host)) else 0
        return self._window - held if held <= self._window // 2 else 0

    def _offer(self, slot: _Slot) -> None:
        if slot.links and slot.busy < self._per_host and not (slot.listed or slot.pause):
            slot.listed = True
            self._ready.put_nowait(slot)

    async def _reopen(self, slot: _Slot, seconds: float) -> None:
        await self._clock.sleep(seconds)
        slot.pause = None
        self._offer(slot)


class RecentUrls:
    """The URLs seen last, which spares the queue's unique key nearly all duplicates."""

    def __init__(self, size: int = RECENT_URLS) -> None:
        self._size = size
        self._depths: OrderedDict[str, int] = OrderedDict()

    def unseen(self, urls: Iterable[str], depth: int) -> list[str]:
        """Those not lately seen at this depth or nearer the start."""
        depths, unseen = self._depths, []
        for url in urls:
            if depths.get(url, depth + 1) > depth:
                depths[url] = depth
                unseen.append(url)
            depths.move_to_end(url)
        while len(depths) > self._size:
            depths.popitem(last=False)
        return unseen


class Crawl(Protocol):
    """What differs between the frontier of a server and a standalone one."""

    def scope(self, link: Link) -> Scope: ...

    async def save_page(self, link: Link, reply: Reply) -> list[Link]:
        """Store the page, and return its links that are to be queued."""

    def retry_seconds(self, link: Link, error: FetchError) -> float | None:
        """None gives the link up."""


@dataclass
class WorkerPool:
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
        # A page is booked before it is requested, so that none is fetched past the limit.
        while self.pages_left > 0:
            self.pages_left -= 1
            if not await self._visit(await self.broker.take()):
                self.pages_left += 1
            await _yield_to_other_workers()

    async def _visit(self, link: Link) -> bool:
        """Return whether it gave a page."""
        via = link.via.split()
        try:
            reply = await self.fetcher.step(link.url, self.crawl.scope(link), via)
            if isinstance(reply, Reply):
                await _yield_to_other_workers()
                self.broker.end(LinkResult(link), await self.crawl.save_page(link, reply))
                return True
            # Queued like a link, so that the unique key sees it and no worker waits for its host.
            self.broker.end(
                LinkResult(link), [link._replace(url=reply, via=" ".join(via), tries=0)]
            )
        except ThrottledError as throttled:
            self.broker.put_back(link, throttled.seconds)
        except FetchError as error:
            self.broker.end(LinkResult(link, error, self.crawl.retry_seconds(link, error)), [])
        except OSError:
            raise  # A page could not be stored, and nor could the next.
        except Exception as error:
            log.exception("The crawler met an error at %s.", for_display(link.url))
            fault = FetchError("crawler_error", type(error).__name__, link.url)
            self.broker.end(LinkResult(link, fault), [])
        return False


async def _yield_to_other_workers() -> None:
    """Pages that arrive together are then read together, while the CPU's caches hold the parser."""
    await asyncio.sleep(0)
