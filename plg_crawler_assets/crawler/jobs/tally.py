"""What this server's runs have come to, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Histogram

from plg_crawler_assets.crawler.jobs.rules import Outcome

_BUCKETS = (0.1, 0.5, 1, 5, 15, 60, 300, 1800)


class Tally:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        self._runs = Counter(
            "plg_crawler_runs", "Runs that this server ended.", ["mall_id", "outcome"], registry=own
        )
        self._pages = Counter(
            "plg_crawler_run_pages", "Pages that those runs read.", ["mall_id"], registry=own
        )
        self._seconds = Histogram(
            "plg_crawler_run_seconds", "Their length.", ["mall_id"], registry=own, buckets=_BUCKETS
        )

    def count(self, mall_id: int, outcome: Outcome, pages: int, seconds: float) -> None:
        self._runs.labels(mall_id, outcome).inc()
        self._pages.labels(mall_id).inc(pages)
        self._seconds.labels(mall_id).observe(seconds)
