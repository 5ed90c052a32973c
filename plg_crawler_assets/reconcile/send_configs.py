"""The create pass and the update pass: find the pending rows, send them, store the replies."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.id_changes import follow_new_ids
from plg_crawler_assets.console_db.intents import Intents, park_open_creates
from plg_crawler_assets.console_db.leases import Lease, acquire_lease
from plg_crawler_assets.console_db.outcomes import forget_not_found
from plg_crawler_assets.console_db.pending import (
    count_pauses,
    describe_set,
    find_contested,
    store_pending,
    stored_size,
)
from plg_crawler_assets.console_db.rules import Contested
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import SendReport, StoredSet
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile import mass_change_guard
from plg_crawler_assets.reconcile.pipeline import run_lanes


@dataclass(frozen=True)
class SendOptions:
    batch_size: int | None = None  # PLG_BATCH_SIZE
    max_rows: int | None = None
    allow_mass_change: bool = False
    requested_since: int | None = None  # only the rows that an operator has asked for since then
    on_progress: Callable[[int, int], None] | None = None  # rows done, rows in the set


def find_pending(console: Console, data_type: DataType, operation: Operation) -> StoredSet:
    """Store the set. Changes no row and no config."""
    with acquire_lease(console, data_type, operation) as lease:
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
    with acquire_lease(console, data_type, operation) as lease:
        return _send(lease, plg, options, None)


def sync_configs(
    console: Console,
    plg: PlgClient,
    data_type: DataType,
    operation: Operation,
    options: SendOptions,
) -> SendReport:
    """Both steps under one lease."""
    with acquire_lease(console, data_type, operation) as lease:
        return _send(lease, plg, options, _store(lease))


def _store(lease: Lease) -> Contested:
    if lease.operation is Operation.CREATE and lease.console.settings.holds_unknown_creates:
        park_open_creates(lease)
    return store_pending(lease)


def _send(
    lease: Lease, plg: PlgClient, options: SendOptions, contested: Contested | None
) -> SendReport:
    report, started, objection = SendReport(), time.monotonic(), None
    console, data_type = lease.console, lease.data_type
    if (size := stored_size(lease)) == 0:
        return report
    if lease.operation is Operation.UPDATE:
        contested = contested or find_contested(lease)
        if follow_new_ids(lease, contested):
            contested, size = find_contested(lease), stored_size(lease)
        if not options.allow_mass_change:
            pauses = count_pauses(console, data_type, contested)
            objection = mass_change_guard.against_pausing(console, data_type, pauses)

    def show_progress() -> None:
        if options.on_progress:
            options.on_progress(report.rows, min(size, options.max_rows or size))

    intents = Intents(
        lease,
        contested or Contested(),
        may_pause=not objection,
        requested_since=options.requested_since,
    )
    batch_size = options.batch_size or plg.settings.plg_batch_size
    ran_through = asyncio.run(
        run_lanes(lease, plg, intents, report, batch_size, options.max_rows, show_progress)
    )
    if report.not_found and ran_through and not objection:
        objection = _forget(lease, report, options.allow_mass_change)
    report.problem = " ".join(filter(None, (report.problem, objection))) or None
    report.seconds = time.monotonic() - started
    return report


def _forget(lease: Lease, report: SendReport, allow_mass_change: bool) -> str | None:
    """Returns what needs an operator, if anything does."""
    if not allow_mass_change and (
        objection := mass_change_guard.against_forgetting(lease.console, lease.data_type)
    ):
        return objection
    lost, parked = forget_not_found(lease)
    report.forgotten = lost - parked
    if not parked:
        return None
    return f"PLG holds no config with the id given to {parked:,} parked rows, so they stay parked."
