"""The create pass and the update pass: find the pending rows, send them, store the replies."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.following import follow_new_ids
from plg_crawler_assets.console_db.intents import Intents, park_open_creates
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.pending import (
    count_configs,
    count_pauses,
    find_contested,
    store_pending,
    stored_size,
)
from plg_crawler_assets.console_db.replies import count_not_found, forget_not_found
from plg_crawler_assets.console_db.rules import Contested
from plg_crawler_assets.console_db.stored_sets import describe_set
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.mass_change import is_mass_change
from plg_crawler_assets.domain.reasons import Operation
from plg_crawler_assets.domain.reports import SendReport, StoredSet
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile.lanes import run_lanes
from plg_crawler_assets.reconcile.turn import take_turn


@dataclass(frozen=True)
class SendOptions:
    batch_size: int | None = None  # PLG_BATCH_SIZE
    max_rows: int | None = None
    allow_mass_change: bool = False
    on_progress: Callable[[int, int], None] | None = None  # rows done, rows in the set


def find_pending(console: Console, data_type: DataType, operation: Operation) -> StoredSet:
    """Store the set. Changes no row and no config."""
    with take_turn(console, data_type, operation) as lease:
        _store(lease)
        return describe_set(console, data_type, operation)


def send_pending(
    console: Console,
    plg: PlgClient,
    data_type: DataType,
    operation: Operation,
    options: SendOptions,
) -> SendReport:
    """Send the rows of the stored set that still need it."""
    with take_turn(console, data_type, operation) as lease:
        return _send(lease, plg, options, None)


def sync_configs(
    console: Console,
    plg: PlgClient,
    data_type: DataType,
    operation: Operation,
    options: SendOptions,
) -> SendReport:
    """Both steps under one lease."""
    with take_turn(console, data_type, operation) as lease:
        return _send(lease, plg, options, _store(lease))


def _store(lease: Lease) -> Contested:
    if lease.operation is Operation.CREATE and lease.console.settings.holds_unknown_creates:
        park_open_creates(lease)
    return store_pending(lease)


def _send(
    lease: Lease, plg: PlgClient, options: SendOptions, contested: Contested | None
) -> SendReport:
    report, started = SendReport(), time.monotonic()
    size = stored_size(lease)
    if size == 0:
        return report
    guard = _MassChangeGuard(lease, options.allow_mass_change)
    if lease.operation is Operation.UPDATE:
        contested = contested or find_contested(lease)
        if follow_new_ids(lease, contested):
            contested, size = find_contested(lease), stored_size(lease)
        guard.check(count_pauses(lease, contested), "pause", "GB_CONSOLE_URL")

    def show_progress() -> None:
        if options.on_progress:
            options.on_progress(report.rows, min(size, options.max_rows or size))

    intents = Intents(lease, contested or Contested(), may_pause=guard.objection is None)
    batch_size = options.batch_size or plg.settings.plg_batch_size
    ran_through = asyncio.run(
        run_lanes(lease, plg, intents, report, batch_size, options.max_rows, show_progress)
    )
    if report.not_found and ran_through:
        guard.check(count_not_found(lease), "forget", "PLG_API_URL")
        if guard.objection is None:
            report.forgotten = forget_not_found(lease)
    report.problem = " ".join(filter(None, (report.problem, guard.objection))) or None
    report.seconds = time.monotonic() - started
    return report


class _MassChangeGuard:
    def __init__(self, lease: Lease, allowed: bool) -> None:
        self._allowed = allowed
        self._configs = cache(partial(count_configs, lease.console, lease.data_type))
        self.objection: str | None = None

    def check(self, changes: int, verb: str, suspect: str) -> None:
        if not self._allowed and not self.objection and is_mass_change(changes, self._configs):
            self.objection = (
                f"This pass would {verb} {changes:,} of {self._configs():,} configs, so it paused"
                f" and forgot no more. Check {suspect}; if the change is meant, run"
                " `plg-crawler sync --allow-mass-change`."
            )
