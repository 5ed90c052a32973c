"""The failure pass: pull what PLG reports, then mark the rows."""

import asyncio

from plg_crawler_assets.console_db.crawl_results import Marks, PulledResults
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.history import prune_history
from plg_crawler_assets.console_db.leases import Lease, acquire_lease
from plg_crawler_assets.console_db.pending import describe_set
from plg_crawler_assets.console_db.streaks import drop_ended_streaks
from plg_crawler_assets.domain.crawl_results import MarkReport, PullReport, Verdict
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.plg_api.lists import result_pages

PAGE_SIZE = 100


def pull_failures(
    console: Console, plg: PlgClient, data_type: DataType, page_size: int = PAGE_SIZE
) -> PullReport:
    """Store the set of failed crawls. Changes no row."""
    with acquire_lease(console, data_type, Operation.PULL) as lease:
        return _pull(lease, plg, page_size)


def mark_rows(console: Console, data_type: DataType) -> MarkReport:
    """Apply the stored set."""
    with acquire_lease(console, data_type, Operation.PULL) as lease:
        return _mark(lease)


def sync_failures(
    console: Console, plg: PlgClient, data_type: DataType, page_size: int = PAGE_SIZE
) -> tuple[PullReport, MarkReport]:
    """Both steps under one lease. What an incomplete pull did read is applied too."""
    with acquire_lease(console, data_type, Operation.PULL) as lease:
        return _pull(lease, plg, page_size), _mark(lease)


def _pull(lease: Lease, plg: PlgClient, page_size: int) -> PullReport:
    pulled = PulledResults(lease)
    window, problem = (pulled.start, pulled.end), None
    counts = {True: 0, False: 0}

    async def read_lists() -> None:
        async with plg.session(lease.console) as session:
            # Successes first: a failure must not be applied while a newer success is unread.
            for failed in (False, True) if plg.settings.plg_pull_successes else (True,):
                pages = result_pages(session, lease.data_type, window, page_size, failed=failed)
                async for page in pages:
                    await asyncio.to_thread(pulled.store, page, failed=failed)
                    counts[failed] += len(page)

    try:
        asyncio.run(read_lists())
    except SyncError as error:
        problem = str(error)
    unknown_configs = pulled.finish(complete=problem is None)
    stored = describe_set(lease.console, lease.data_type, Operation.PULL)
    # Here, so that the history is pruned under cron as well as under Dagster.
    prune_history(lease.console)
    return PullReport(*window, counts[True], counts[False], unknown_configs, stored, problem)


def _mark(lease: Lease) -> MarkReport:
    report = MarkReport(
        preview=describe_set(lease.console, lease.data_type, Operation.PULL).preview
    )
    for verdicts in iter(Marks(lease).apply_next, None):
        for failed, verdict in verdicts:
            if verdict is not Verdict.APPLIED:
                report.skipped[verdict.name.lower()] += 1
            elif failed:
                report.errors += 1
            else:
                report.successes += 1
    drop_ended_streaks(lease)
    return report
