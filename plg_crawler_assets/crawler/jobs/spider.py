"""One run of a job: its start page, and the links that its source says to follow."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits, Scope
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.models import Fault, Fields, Result, Visit
from plg_crawler_assets.crawler.parse.page import Page
from plg_crawler_assets.crawler.parse.records import read_records, text_of_items
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.sources.plan import Plan
from plg_crawler_assets.crawler.urls import for_display, host_of

log = logging.getLogger(__name__)

MAX_PAGES = 1000


class Spider:
    def __init__(self, plan: Plan, fetcher: Fetcher, clock: Clock) -> None:
        self._plan = plan
        self._fetcher = fetcher
        self._clock = clock
        named = plan.source.named_hosts
        self._scope = Scope(named | {host_of(plan.start_url)}, named, plan.source.delay_seconds)
        self._seen = {plan.start_url}
        self._lists_read: set[int] = set()

    async def visits(self) -> AsyncIterator[Visit]:
        """Yield pages breadth first, one at a time, so that records keep the site's order.

        Raises FetchError if the start page fails, any page in a retryable way, or if a list
        would lack a part.
        """
        waiting = deque([(self._plan.start_url, 0)])
        for _ in range(MAX_PAGES):
            url, depth = waiting.popleft()
            if reply := await self._fetch(url, depth):
                # In a thread, so that a huge page doesn't stall the API.
                visit = await asyncio.to_thread(self._read, reply, depth)
                yield visit
                if depth < self._plan.source.max_depth:
                    waiting.extend((link, depth + 1) for link in visit.follow if self._is_new(link))
            if not waiting:
                return
        log.warning("Stopped at %d pages from %s.", MAX_PAGES, for_display(self._plan.start_url))

    async def _fetch(self, url: str, depth: int) -> Reply | None:
        try:
            return await self._fetcher.fetch(url, self._scope, self._is_new)
        except FetchError as error:
            if depth == 0 or error.retryable or (self._plan.recipe.items and error.hides_a_page):
                raise
            if error.cause != "duplicate":
                log.info("Skipped a link: %s.", error)
            return None

    def _read(self, reply: Reply, depth: int) -> Visit:
        page, recipe = Page(reply.url, reply.content_type, reply.body), self._plan.recipe
        links = page.links(recipe.follow) if recipe.follow else []
        everything, followed = page.links() if self._plan.source.frontier else [], set(links)
        return Visit(
            page.document(self._plan.source.name, self._clock.now()),
            self._new_records(page),
            [link for link in links if self._scope.holds(link)],
            [link for link in everything if link not in followed and self._scope.holds(link)],
            depth,
        )

    def _new_records(self, page: Page) -> list[Fields]:
        """Pagers link back to the first page as `?page=1`, which would be ranked a second time."""
        records = read_records(page, self._plan.recipe, self._plan.source.locale)
        if not self._plan.recipe.follow:
            return records
        content = hash((repr(records), text_of_items(page, self._plan.recipe)))
        if content in self._lists_read:
            return []
        self._lists_read.add(content)
        return records

    def _is_new(self, url: str) -> bool:
        new = url not in self._seen
        self._seen.add(url)
        return new


def try_plan(plan: Plan, settings: CrawlerSettings, on_page: Callable[[str], None]) -> Result:
    """One run with no job and no database, for whoever is writing selectors."""
    clock, result = Clock(), Result()

    async def crawl() -> None:
        async with Fetcher(clock, Limits(), settings.proxies()) as fetcher:
            async for visit in Spider(plan, fetcher, clock).visits():
                on_page(visit.document.url)
                result.add(visit.document, visit.records)

    try:
        asyncio.run(crawl())
    except FetchError as error:
        result.fault = Fault(str(error), error.retryable)
    return result
