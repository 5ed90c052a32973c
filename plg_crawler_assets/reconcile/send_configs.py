"""The create pass and the update pass: find the pending rows, send them, store the replies."""

import time

from plg_crawler_assets.console_db.backends import Access
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.id_changes import keep_shared_configs, take_changed_ids
from plg_crawler_assets.console_db.intents import Intents, park_open_creates
from plg_crawler_assets.console_db.leases import Lease, acquire_lease
from plg_crawler_assets.console_db.odd_rows import is_narrow, odd_rows, unwritten_ids
from plg_crawler_assets.console_db.outcomes import forget_not_found
from plg_crawler_assets.console_db.pending import (
    PendingSet,
    count_pauses,
    describe_set,
    store_pending,
    store_tried_creates,
    stored_pending,
)
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.console_db.streaks import spend_due_retries
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import UNREADABLE, SendOptions, SendReport, StoredSet
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile import mass_change_guard
from plg_crawler_assets.reconcile.pipeline import send_intents


def sync_configs(
    console: Console,
    plg: PlgClient,
    data_type: DataType,
    operation: Operation,
    options: SendOptions,
) -> SendReport:
    """A whole pass, as the commands run it."""
    with acquire_lease(console, data_type, operation) as lease:
        _park_if_held(lease)
        sends_all_creates = operation is Operation.CREATE and options.max_rows is None
        pending = store_tried_creates(lease) if sends_all_creates else store_pending(lease)
        _keep_shared(lease, pending)
        return _naming_odd_rows(lease, _send(lease, plg, pending, options), pending, options)


def _send(lease: Lease, plg: PlgClient, pending: PendingSet, options: SendOptions) -> SendReport:
    if pending.size == 0:
        return SendReport()
    console, data_type, started, objection = lease.console, lease.data_type, time.monotonic(), None

    if lease.operation is Operation.UPDATE:
        # Where the console gave a row another config id, that id stands.
        if take_changed_ids(lease, pending.contested):
            pending = stored_pending(lease)
        # A failed crawl that has waited long enough is asked for again.
        spend_due_retries(lease, pending.contested)
        # Too many pauses suggest the wrong database. The other updates still go.
        if not options.allow_mass_change:
            pauses = count_pauses(console, data_type, pending.contested)
            objection = mass_change_guard.against_pausing(console, data_type, pauses)

    # Batch by batch: record an intent, send it, and store its outcome.
    intents = Intents(
        lease, pending, may_pause=not objection, requested_since=options.requested_since
    )
    report, ran_through = send_intents(lease, plg, intents, options, pending.size)

    # Configs that PLG does not hold are forgotten, so that the create pass makes them again.
    if report.not_found and ran_through and not objection:
        objection = _forget(lease, report, options.allow_mass_change)

    report.problem = " ".join(filter(None, (report.problem, objection))) or None
    report.seconds = time.monotonic() - started
    return report


def find_pending(console: Console, data_type: DataType, operation: Operation) -> StoredSet:
    """The first half of a pass, as an asset runs it. Changes no row and no config."""
    with acquire_lease(console, data_type, operation) as lease:
        _park_if_held(lease)
        _keep_shared(lease, store_pending(lease))
        return describe_set(console, data_type, operation)


def send_pending(
    console: Console,
    plg: PlgClient,
    data_type: DataType,
    operation: Operation,
    options: SendOptions,
) -> SendReport:
    """The second half: send the rows of the stored set that still need it."""
    with acquire_lease(console, data_type, operation) as lease:
        pending = stored_pending(lease)
        return _naming_odd_rows(lease, _send(lease, plg, pending, options), pending, options)


def _park_if_held(lease: Lease) -> None:
    if lease.operation is Operation.CREATE and lease.console.settings.holds_unknown_creates:
        park_open_creates(lease)


def _keep_shared(lease: Lease, pending: PendingSet) -> None:
    if pending.contested.doubled:
        view = RowView(lease.console, lease.data_type)
        lease.write(lambda each: keep_shared_configs(each, view, pending.contested), Access.SCAN)


def _naming_odd_rows(
    lease: Lease, report: SendReport, pending: PendingSet, options: SendOptions
) -> SendReport:
    """Fails the pass for rows whose ids keep them out of the set, or could not be written."""
    if options.requested_since is not None:
        return report  # which is about the rows that an operator chose
    view, creating = RowView(lease.console, lease.data_type), lease.operation is Operation.CREATE
    problems = [report.problem]
    if creating or UNREADABLE in pending.contested.shared:
        count, found = odd_rows(view, "id" if creating else "crawl_config_id")
        problems += [f"Row {row_id} is not sent: {problem}." for row_id, problem in found]
        problems += [f"Nor are {count - len(found):,} more."] * (count > len(found))
    if report.accepted or (is_narrow(view) and not creating):
        problems.append(unwritten_ids(view)[1])
    report.problem = " ".join(filter(None, problems)) or None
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
