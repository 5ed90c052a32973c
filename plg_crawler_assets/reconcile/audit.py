"""The audit of one data type: compare PLG's list with the ledger, then repair what differs."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import tenacity

from plg_crawler_assets.console_db import admin
from plg_crawler_assets.console_db.comparison import Comparison
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.drift import AuditedLedger
from plg_crawler_assets.console_db.intents import park_open_creates
from plg_crawler_assets.console_db.leases import acquire_lease
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.drift import AuditReport, Finding, doubt
from plg_crawler_assets.domain.enums import Operation, Outcome
from plg_crawler_assets.domain.errors import Busy, Skipped, SyncError
from plg_crawler_assets.domain.models import SendOptions
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.plg_api.config_list import config_pages
from plg_crawler_assets.reconcile.mass_change_guard import against_repairing
from plg_crawler_assets.reconcile.send_configs import sync_configs

T = TypeVar("T")

_OF_HELD_CONFIGS = (Finding.MISSING, Finding.CHANGED, Finding.ORPHANED)


class Audit:
    """Call `compare` first, and close it. It takes no lease to compare, so passes go on."""

    def __init__(self, console: Console, plg: PlgClient, data_type: DataType) -> None:
        self._console, self._plg, self._data_type = console, plg, data_type
        self._ledger = AuditedLedger(RowView(console, data_type))
        self._comparison = Comparison(console.map, data_type)

    def close(self) -> None:
        self._comparison.close()

    def compare(self, on_progress: Callable[[int], None]) -> AuditReport:
        """Writes nothing. Raises SyncError where the list cannot be read to its end."""
        comparison = self._comparison
        asyncio.run(self._read_both(on_progress))
        if found := comparison.compare():
            # The copy is older than the list's last page. Only a later look can tell drift from
            # the work of a pass.
            for page in self._ledger.read_again(comparison.pages()):
                comparison.add_ledger(page)
            found = comparison.compare()
        evidence, changes = comparison.evidence(), found.total() - found[Finding.PARKED]
        report = AuditReport(
            self._data_type, evidence, found, comparison.examples(), doubt(evidence)
        )
        report.objection = report.doubt or against_repairing(
            self._console, self._data_type, changes
        )
        return report

    async def _read_both(self, on_progress: Callable[[int], None]) -> None:
        """The ledger is copied, and each page stored, while PLG works on the next page."""
        pages = self._ledger.pages()

        async def copy_ledger() -> None:
            while page := await asyncio.to_thread(next, pages, None):
                await asyncio.to_thread(self._comparison.add_ledger, page)

        tasks, listed = [asyncio.create_task(copy_ledger())], 0
        async with self._plg.session(self._console) as session:
            async for page in config_pages(session, self._data_type):
                if len(tasks) > 1:
                    await tasks.pop()
                storing = asyncio.to_thread(self._comparison.add_listed, page)
                tasks.append(asyncio.create_task(storing))
                on_progress(listed := listed + len(page))
        await asyncio.gather(*tasks)

    def keep_findings(self) -> None:
        self._ledger.keep(partial(self._comparison.pages, *_OF_HELD_CONFIGS))

    def repair(self, report: AuditReport, *, allow_mass_change: bool) -> None:
        """Record the repairs, send them, and count in `report` those that PLG took."""
        try:
            for page in self._comparison.pages(*_OF_HELD_CONFIGS, repairable=True):
                self._comparison.note_keys(self._ledger.request_repairs(page))
            if report.found[Finding.PARKED]:
                self._in_turn(self._unpark)
            options = SendOptions(
                allow_mass_change=allow_mass_change, requested_since=self._ledger.began
            )
            report.problems += self._send(Operation.UPDATE, options)
            if report.found[Finding.MISSING]:
                report.problems += self._send(Operation.CREATE, options)
        except Skipped as reason:
            report.problems.append(f"The repairs were not all sent, since {reason}.")
        except SyncError as error:
            report.problems.append(str(error))
        report.repaired = sum(map(self._ledger.count_repaired, self._comparison.pages()))

    def _unpark(self) -> None:
        with acquire_lease(self._console, self._data_type, Operation.CREATE) as lease:
            if self._console.settings.holds_unknown_creates:
                park_open_creates(lease)
            for page in self._comparison.pages(Finding.PARKED):
                # A create that was out during the listing may have been answered with one of them.
                held = admin.holders_of(self._ledger.view, [each.config_id for each in page])
                admin.unpark(
                    lease,
                    {each.row_id: each.config_id for each in page if each.config_id not in held},
                )

    def _send(self, operation: Operation, options: SendOptions) -> Iterator[str]:
        """Yields what went wrong."""
        sent = self._in_turn(
            partial(sync_configs, self._console, self._plg, self._data_type, operation, options)
        )
        yield from filter(None, [sent.problem, sent.cut_short])
        for first in sent.examples.get(Outcome.REFUSED, [])[:1]:
            example = f"Row {first.intent.row_id}: {first.message}"
            yield f"PLG refused {sent.refused:,} repairs. {example}"

    def _in_turn(self, work: Callable[[], T]) -> T:
        """Where another pass holds the lease, wait for as long as a lease lasts."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Busy),
            wait=tenacity.wait_exponential(multiplier=0.05, max=1),
            stop=tenacity.stop_after_delay(self._console.settings.plg_lease_seconds),
            reraise=True,
        )
        return retrying(work)
