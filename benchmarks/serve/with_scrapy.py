"""python -m benchmarks.serve.with_scrapy SHOP OUT CONNECTIONS JOBS, in Scrapy's own environment.

It prints the seconds and CPU seconds from its first request to its last record.
"""

# mypy: disable-error-code="import-not-found, misc"

import re
import sys
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import scrapy
from lxml.etree import XPath

from benchmarks.crawl.with_scrapy import run

# Compiled once, which is faster than `response.css`.
NAME, PRICE, STOCK = (
    XPath(f"string(//{step})", smart_strings=False)
    for step in ("h1", "span[@class='price']", "p[@class='stock']")
)


class Products(scrapy.Spider):
    name = "products"

    async def start(self) -> AsyncIterator[object]:
        self.started = time.perf_counter(), time.process_time()
        for n in range(int(sys.argv[4])):
            yield scrapy.Request(f"{sys.argv[1]}/items/49{n:011}", dont_filter=True)

    def parse(self, response: Any) -> Iterator[object]:
        root = response.selector.root
        yield {
            "url": response.url,
            "name": NAME(root),
            "price": int(re.sub(r"\D", "", PRICE(root))),
            "stock": STOCK(root),
        }

    def closed(self, _reason: str) -> None:
        print(time.perf_counter() - self.started[0], time.process_time() - self.started[1])


if __name__ == "__main__":
    run(Products)
