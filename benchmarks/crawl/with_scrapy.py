"""python with_scrapy.py URL OUT CONNECTIONS, in Scrapy's own environment."""

# mypy: disable-error-code="import-not-found, misc"

import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse

START, OUT, CONNECTIONS = sys.argv[1], sys.argv[2], int(sys.argv[3])
SITE = urljoin(START, "/")

QUIET = {
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    # The cookie middleware is the one that may download a list of public suffixes.
    "COOKIES_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
    "REDIRECT_ENABLED": False,
    "METAREFRESH_ENABLED": False,
}
TUNED = {
    "CONCURRENT_REQUESTS": CONNECTIONS,
    "CONCURRENT_REQUESTS_PER_DOMAIN": CONNECTIONS,
    "DOWNLOAD_DELAY": 0,
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "LOG_LEVEL": "ERROR",
    "RETRY_ENABLED": False,
    "REFERER_ENABLED": False,
    "DOWNLOADER_STATS": False,
    "MEMUSAGE_ENABLED": False,
}


class Site(scrapy.Spider):
    """It reads lxml's tree and drops duplicates itself: LinkExtractor is several times slower."""

    name = "site"
    start_urls = (START,)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.seen = {START}

    def parse(self, response: Any) -> Iterator[object]:
        if not isinstance(response, HtmlResponse):
            return
        root = response.selector.root
        hrefs = {href.partition("#")[0] for href in root.xpath("//a/@href", smart_strings=False)}
        for hidden in root.iter("script", "style"):
            hidden.text = None
        text = " ".join(" ".join(root.xpath("/html/body//text()", smart_strings=False)).split())
        yield {"url": response.url, "title": root.findtext(".//title"), "raw_text": text}
        for href in hrefs:
            if (link := response.urljoin(href)).startswith(SITE) and link not in self.seen:
                self.seen.add(link)
                yield scrapy.Request(link, dont_filter=True)


def run(spider: type) -> None:
    feed = {"FEEDS": {OUT: {"format": "jsonlines", "overwrite": True}}}
    process = AsyncCrawlerProcess(QUIET | TUNED | feed)
    process.crawl(spider)
    process.start()


if __name__ == "__main__":
    run(Site)
