"""One run of a job: its start page, and the later pages that its source says to read."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import NamedTuple

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits, Scope
from plg_crawler_assets.crawler.fetch.session import Session
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.jobs.reading import BlockedError, Reading, find_block, read
from plg_crawler_assets.crawler.models import Fault, Fields, Result, Visit
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.sources.model import MAX_PAGES
from plg_crawler_assets.crawler.sources.plan import Plan
from plg_crawler_assets.crawler.urls import for_display, host_of

log = logging.getLogger(__name__)

# A larger page is read in a thread, so that it doesn't stall the API. This much takes milliseconds.
_INLINE_BYTES = 100_000


class _Step(NamedTuple):
    url: str
    depth: int = 0
    number: int = 0
    """Its `{page}`. A link has none."""


class Spider:
    def __init__(self, plan: Plan, fetcher: Fetcher, clock: Clock) -> None:
        self._plan, self._recipe, self._secrets = plan, plan.recipe, plan.source.secrets
        self._fetcher = fetcher
        self._clock = clock
        source = plan.source
        self._hosts = source.named_hosts | {host_of(plan.start_url)}
        # An address may redirect to any public host. Links stay on the hosts of the run.
        hosts = None if plan.is_address and source.any_host else self._hosts
        self._scope = Scope(hosts, source.named_hosts, source.delay_seconds)
        self._session = Session(
            {name: self._secrets.expand(value) for name, value in self._recipe.headers.items()},
            plan.own_origins() if self._recipe.headers else (),
            wants_json=self._recipe.format == "json",
            find_block=partial(find_block, self._recipe),
        )
        self._start = _Step(plan.start_url, number=1)
        self._seen = {plan.start_url}
        self._contents: set[int] = set()
        self._found = 0
        self._may_be_empty = False
        self._lack: FetchError | None = None

    async def visits(self) -> AsyncIterator[Visit]:
        """Yield pages breadth first, one at a time, so that records keep the site's order.

        Raises FetchError if the start page fails, any page in a retryable way, if a list would
        lack a part, or if the pages do not hold what the run came for.
        """
        waiting = deque([self._start])
        try:
            for _ in range(self._recipe.max_pages or MAX_PAGES):
                step = waiting.popleft()
                if reading := await self._visit(step):
                    visit = self._as_visit(step, reading)
                    yield visit
                    self._check_page(step, reading, visit)
                    waiting.extend(self._next_steps(step, visit))
                if not waiting:
                    break
            self._check_run()
        except FetchError as error:
            raise self._fit_to_show(error) from None
        if waiting and not self._recipe.max_pages:
            start = for_display(self._secrets.hide(self._plan.start_url))
            log.warning("Stopped at %d pages from %s.", MAX_PAGES, start)

    async def _visit(self, step: _Step) -> Reading | None:
        try:
            reply = await self._fetcher.fetch(step.url, self._scope, self._is_new, self._session)
            return await self._read(reply, is_start=step is self._start)
        except FetchError as error:
            if step is self._start or error.retryable:
                raise
            # Some shops turn a robot away by a redirect to a page that robots.txt forbids.
            turned_away = error.cause == "robots_forbidden" and error.url != step.url
            if self._recipe.items and (error.hides_a_page or turned_away):
                raise
            # Many sites answer 404 for the page after their last.
            if error.cause != "duplicate" and not (step.number and error.status):
                log.info("Skipped a link: %s.", self._fit_to_show(error))
            return None

    async def _read(self, reply: Reply, *, is_start: bool) -> Reading:
        job = partial(read, self._plan, reply, self._clock.now(), is_start=is_start)
        inline = len(reply.body) <= _INLINE_BYTES and self._recipe.reads_quickly
        try:
            reading = job() if inline else await asyncio.to_thread(job)
        except BlockedError as error:
            raise self._fetcher.blocked(reply, self._scope, str(error)) from None
        self._fetcher.not_blocked(reply)
        if is_start:
            self._hosts |= {host_of(reply.url)}
            self._may_be_empty = reading.says_empty
        return reading

    def _as_visit(self, step: _Step, reading: Reading) -> Visit:
        follow = [link for link in reading.follow if host_of(link) in self._hosts]
        followed = set(follow)
        others = [
            url for url in reading.links if url not in followed and host_of(url) in self._hosts
        ]
        # Numbered pages go on until one has no items, so only the first can be wrongly empty.
        is_empty = not (reading.records or reading.says_empty or reading.lack or step.number > 1)
        records = [] if reading.lack else self._new_records(reading)
        self._found += len(records)
        return Visit(reading.document, records, follow, others, step.depth, is_empty)

    def _new_records(self, reading: Reading) -> list[Fields]:
        """Pagers link back to the first page as `?page=1`, which would be ranked a second time."""
        if reading.content in self._contents:
            return []
        if reading.content is not None:
            self._contents.add(reading.content)
        return reading.records

    def _check_page(self, step: _Step, reading: Reading, visit: Visit) -> None:
        url = visit.document.url
        if reading.lack:
            error = FetchError("fields_missing", f"fields missing: {reading.lack}", url)
            if self._recipe.items:
                raise error
            # Outside a list, the page may only be the way to the one that has the fields.
            self._lack = error
        if visit.is_empty and step.depth and self._recipe.min_items:
            raise FetchError("no_items", "no items: a later page has none", url)

    def _check_run(self) -> None:
        if self._lack and not self._found:
            raise self._lack
        if self._found < (least := self._recipe.min_items) and not self._may_be_empty:
            detail = f"no items: found {self._found:,}, and min_items is {least:,}"
            raise FetchError("no_items", detail, self._plan.start_url)

    def _next_steps(self, step: _Step, visit: Visit) -> list[_Step]:
        steps = []
        if step.number and visit.records and self._plan.has_pages:
            steps.append(_Step(self._plan.page_url(step.number + 1), number=step.number + 1))
        if step.depth < self._plan.source.max_depth:
            steps += (_Step(link, step.depth + 1) for link in visit.follow)
        return [each for each in steps if self._is_new(each.url)]

    def _is_new(self, url: str) -> bool:
        new = url not in self._seen
        self._seen.add(url)
        return new

    def _fit_to_show(self, error: FetchError) -> FetchError:
        detail, url = self._secrets.hide(error.detail), self._secrets.hide(error.url)
        return FetchError(error.cause, detail, url, error.retry_after, error.status)


def try_plan(plan: Plan, settings: CrawlerSettings, on_page: Callable[[str], None]) -> Result:
    """One run with no job and no database, for whoever is writing selectors."""
    clock, result = Clock(), Result()

    async def crawl() -> None:
        async with Fetcher(clock, Limits(), settings.proxies()) as fetcher:
            async for visit in Spider(plan, fetcher, clock).visits():
                on_page(visit.document.url)
                result.add(visit)

    try:
        asyncio.run(crawl())
    except FetchError as error:
        result.fault = Fault(str(error), error.retryable)
    return result
