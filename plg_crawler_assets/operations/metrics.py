"""`status` in Prometheus's text format. docs/how-to/monitor.md describes each metric."""

import time
from collections.abc import Mapping, Sequence

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.operations.status import TypeStatus


def prometheus_text(console: Console, statuses: Sequence[TypeStatus]) -> bytes:
    registry, codes = CollectorRegistry(), console.codes
    name_of_console = console.settings.plg_reference_prefix

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"plg_sync_{name}", meaning, ["console", *labels], registry=registry)

    def by_type(name: str, meaning: str, *labels: str) -> Gauge:
        return gauge(name, meaning, "data_type", *labels)

    sending = by_type("rows", "Rows by sending_status.", "sending_status")
    crawl = by_type("crawl_rows", "Rows by crawl_status.", "crawl_status")
    pending = by_type("pending_rows", "Rows that the next pass would send.", "operation")
    oldest = by_type("oldest_pending_seconds", "How long a pending row has waited.")
    parked = by_type("parked_rows", "Creates that wait for an operator.")
    pulled = by_type("last_complete_pull_timestamp_seconds", "When failures were pulled, or 0.")
    paused = by_type("paused", "1 while syncing is paused.")
    gauge("status_timestamp_seconds", "When these were read.").labels(name_of_console).set(
        time.time()
    )

    # A series that vanished at 0 would break rules and graphs.
    no_sending = dict.fromkeys(map(codes.sending_name, codes.sending), 0)
    no_crawl = dict.fromkeys(map(codes.crawl_name, codes.crawl), 0)
    for each in statuses:
        own = (name_of_console, each.data_type)
        _set_each(sending, own, no_sending | each.sending_status)
        _set_each(crawl, own, no_crawl | each.crawl_status)
        _set_each(pending, own, {"create": each.pending_create, "update": each.pending_update})
        oldest.labels(*own).set(each.oldest_pending_seconds or 0)
        parked.labels(*own).set(each.parked)
        last_pull = each.last_complete_pull
        pulled.labels(*own).set(last_pull.timestamp() if last_pull else 0)
        paused.labels(*own).set(each.paused_since is not None)
    return generate_latest(registry)


def _set_each(gauge: Gauge, labels: Sequence[str], counts: Mapping[str, int]) -> None:
    for label, count in counts.items():
        gauge.labels(*labels, label).set(count)
