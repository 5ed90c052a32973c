"""Talking to PLG. These names are for your own dialect: see docs/how-to/write-a-dialect.md."""

from plg_crawler_assets.domain.crawl_results import CrawlResult, ResultPage
from plg_crawler_assets.plg_api.dialect import Answer, Config, ConfigPage, Dialect, Request

__all__ = ["Answer", "Config", "ConfigPage", "CrawlResult", "Dialect", "Request", "ResultPage"]
