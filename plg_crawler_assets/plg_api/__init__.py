"""Talking to PLG. The names here are what a dialect of your own needs: see docs/plg-contract.md."""

from plg_crawler_assets.domain.crawl_results import CrawlResult, ResultPage
from plg_crawler_assets.plg_api.dialect import Answer, Config, Dialect, Request

__all__ = ["Answer", "Config", "CrawlResult", "Dialect", "Request", "ResultPage"]
