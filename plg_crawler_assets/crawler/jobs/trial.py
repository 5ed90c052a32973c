"""One run with no job and no database, for whoever is writing selectors."""

from collections.abc import AsyncIterator

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits
from plg_crawler_assets.crawler.jobs.rich_crawl import RichCrawl, Visit
from plg_crawler_assets.crawler.sources.plan import Plan


async def trial_visits(plan: Plan) -> AsyncIterator[Visit]:
    """Raises FetchError where a job's run would fail or be retried."""
    clock = Clock()
    async with Fetcher(clock, Limits()) as fetcher:
        async for visit in RichCrawl(plan, fetcher, clock).visits():
            yield visit
