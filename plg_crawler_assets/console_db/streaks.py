"""Each row's streak of failed crawls: the pull adds to it, and the update pass retries it."""

from collections.abc import Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease, skip_if_paused
from plg_crawler_assets.console_db.pending import PAGE_ROWS, Page, Pages, stored_keys
from plg_crawler_assets.console_db.rules import NOW, Contested, RowView, number
from plg_crawler_assets.console_db.schema import ENTRIES, failures
from plg_crawler_assets.domain.enums import Event, Operation, Reason
from plg_crawler_assets.domain.recovery import QUIET_WEEK, Failure, Streak

STREAK_COLUMNS = [failures.c[name] for name in Streak._fields]


def extend_streaks(
    connection: sa.Connection, view: RowView, applied: Sequence[tuple[int, Failure]], now: int
) -> None:
    """Add these failures, each with its row's id, in the transaction that marks the rows."""
    if not applied:
        return
    backend, ids = view.console.backend, {row_id for row_id, _ in applied}
    # Locked, so that a retry that is being spent meanwhile is not written over.
    query = sa.select(failures.c.row_id, *STREAK_COLUMNS).with_for_update()
    found = connection.execute(query.where(view.has_streak(sorted(ids))))
    streaks = {row_id: Streak(*fields) for row_id, *fields in found}
    for row_id, failure in sorted(applied, key=lambda each: each[1].at):
        streaks[row_id] = view.recovery.after(streaks.get(row_id), failure, now)
    kinds: dict[str, type[int] | type[str]] = dict.fromkeys(Streak._fields, int)
    given = Bulk(backend, row_id=int, **kinds | {"message": str})
    rows = sa.select(number(view.data_type.code).label("data_type"), *given.c)
    connection.execute(
        backend.upsert(failures, rows, overwrite=True),
        given.parameters([(row_id, *streak) for row_id, streak in streaks.items()]),
    )


def drop_ended_streaks(lease: Lease) -> None:
    """Of rows that have succeeded or gone, or that have not been Error for a week."""
    view = RowView(lease.console, lease.data_type)
    status, crawl = view.crawl, view.codes.crawl
    keys = sa.select(failures.c.row_id, failures.c.noted_at).where(view.has_streak()).subquery()
    quiet = (status != crawl.error) & (keys.c.noted_at <= NOW - QUIET_WEEK)
    ended = view.keyed(keys, keys.c.row_id).where(view.gone | (status == crawl.success) | quiet)
    # Read first, since MySQL would lock the console's rows for a DELETE that looks at them.
    ids = [row_id for (row_id,) in lease.console.all(ended, Access.MIXED)]
    for start in range(0, len(ids), PAGE_ROWS):
        lease.console.execute(
            sa.delete(failures).where(view.has_streak(ids[start : start + PAGE_ROWS]))
        )


def spend_due_retries(lease: Lease, contested: Contested) -> None:
    """Turn the stored set's due recoveries into requests, such as `retry` makes.

    The request and the count are one transaction under the lease, so neither a crash nor a second
    sender can make a retry that is not counted.
    """
    keys = stored_keys(lease.data_type, lease.operation, Reason.RECOVERY_DUE)
    if not lease.console.scalar(sa.select(keys.select().exists())):
        return
    view = RowView(lease.console, lease.data_type)
    pages = Pages(lease.console.backend, lease.data_type, lease.operation)

    def work(connection: sa.Connection) -> Page:
        skip_if_paused(connection, lease.data_type, lock=True)
        page = pages.peek(connection)
        if due := [(row_id,) for _, row_id, reason, _ in page if reason == Reason.RECOVERY_DUE]:
            _spend(connection, view, contested, due)
        return page

    while page := lease.write(work):
        pages.advance(page)


def _spend(
    connection: sa.Connection, view: RowView, contested: Contested, stored: list[tuple[int]]
) -> None:
    given, now = Bulk(view.console.backend, row_id=int), view.console.now(connection)
    still_due = view.keyed(given.table, given.c.row_id, view.streak(failures.c.message)).where(
        view.reason(Operation.UPDATE) == number(Reason.RECOVERY_DUE), view.uncontested(contested)
    )
    found = connection.execute(still_due, {**given.parameters(stored), "now": now}).all()
    # The regex may not be the one that the pull ran.
    skipped = {row_id for row_id, message in found if view.recovery.skips(message)}
    retried = [row_id for row_id, _ in found if row_id not in skipped]

    entries, streaks = ENTRIES[view.data_type], sa.update(failures)
    chosen = entries.c.row_id.in_(retried)
    for statement in (
        streaks.where(view.has_streak(sorted(skipped))).values(
            skipped_by=view.recovery.skip_checksum
        ),
        streaks.where(view.has_streak(retried)).values(
            retries=failures.c.retries + 1, waiting_since=None, noted_at=now
        ),
        recording(view, sa.select().where(chosen), Event.RECOVERY, config_id=entries.c.config_id),
        states.RECOVER.update(entries, chosen, asked=entries.c.asked + 1),
    ):
        connection.execute(statement, {"now": now} if statement.is_insert else {})
