"""The fixed pool that fetches the broker's links."""

import asyncio
import logging
import math
from dataclasses import dataclass
from typing import Any, Protocol

from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, NotYetError, Scope
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.frontier.broker import Broker
from plg_crawler_assets.crawler.frontier.links import Ending, Link
from plg_crawler_assets.crawler.urls import for_display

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
