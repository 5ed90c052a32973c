"""One run with no job and no database, for whoever is writing selectors."""

import asyncio
from collections.abc import Callable

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits
from plg_crawler_assets.crawler.jobs.rich_crawl import RichCrawl
from plg_crawler_assets.crawler.jobs.rules import Fault
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.sources.plan import Plan
from plg_crawler_assets.crawler.store.runs import Result


def try_plan(plan: Plan, settings: CrawlerSettings, on_page: Callable[[str], None]) -> Result:
    clock, result = Clock(), Result()

    async def crawl() -> None:
        async with Fetcher(clock, Limits(), settings.proxies()) as fetcher:
            async for visit in RichCrawl(plan, fetcher, clock).visits():
                on_page(visit.document.url)
                result.add(visit.document, visit.records)

    try:
        asyncio.run(crawl())
    except FetchError as error:
        result.fault = Fault(str(error), error.may_pass)
    return result
