"""Recording what is about to be sent, before it is sent."""

import secrets
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk, Expression
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.id_changes import CHANGED_IDS
from plg_crawler_assets.console_db.leases import Lease, skip_if_paused
from plg_crawler_assets.console_db.pending import Page, Pages, PendingSet
from plg_crawler_assets.console_db.rules import NOW, RowView, flag, labelled, number
from plg_crawler_assets.console_db.schema import ENTRIES, progress
from plg_crawler_assets.domain.enums import Event, Operation, Reason
from plg_crawler_assets.domain.models import TARGET_FIELDS, Intent, Values

_CLAIM: Expression = sa.bindparam("new_claim", type_=sa.BigInteger)


class Intents:
    """Works through the pending set, checking each row against the rule again.

    The database copies the values into the ledger, and what is sent is read back from there,
    so the two cannot differ.
    """

    def __init__(
        self, lease: Lease, pending: PendingSet, *, may_pause: bool, requested_since: int | None
    ) -> None:
        self._requested_since = requested_since
        self._lease, self._contested, self._may_pause = lease, pending.contested, may_pause
        self._pages = Pages(
            lease.console.backend, lease.data_type, lease.operation, pending.unstored
        )
        self._given = Bulk(lease.console.backend, row_id=int, reason=int)
        view = RowView(lease.console, lease.data_type)
        entry = view.entry.c
        # With no error, the open requests are a dead sender's, which says nothing of the row.
        lost_passes = (entry.open_requests - 1) * flag(entry.last_error.is_not(None))
        recorded = (
            sa.select(entry.row_id, view.entry_row_id, entry.config_id, entry.pausing)
            .add_columns(lost_passes, *view.tried.values())
            .join_from(self._given.table, view.entry, entry.row_id == self._given.c.row_id)
            .where(entry.claim == _CLAIM)
        )
        self._record = lease.console.backend.writing(self._recording(view), recorded)

    def record_next(self, limit: int) -> list[Intent] | None:
        """Of the next `limit` rows, those that still need sending. None once the set is used up."""

        def record(connection: sa.Connection) -> tuple[Page, list[Intent]]:
            now = self._lease.console.now(connection)
            page = self._pages.peek(connection, limit, now)
            skip_if_paused(connection, self._lease.data_type, lock=True)
            if not page:
                if self._requested_since is None:
                    self._lease.note(connection, waiting_since=None)
                return page, []
            parameters = {
                **self._given.parameters(self._allowed(page)),
                "now": now,
                "new_claim": secrets.randbits(62),
            }
            return page, [_intent(*row) for row in self._record(connection, parameters)]

        page, intents = self._lease.write(record)
        if not page:
            return None
        self._pages.advance(page)
        return intents

    def _allowed(self, page: Page) -> list[tuple[int, int]]:
        bars = self._contested.bars if self._contested.held else None
        return [
            (row_id, reason)
            for _, row_id, reason, config_id in page
            if (self._may_pause or reason != Reason.GONE) and not (bars and bars(config_id, reason))
        ]

    def _recording(self, view: RowView) -> sa.Insert:
        lease, given, entry = self._lease, self._given, view.entry.c
        reason, pausing = view.reason(lease.operation), view.is_pause(lease.operation)
        columns = {
            **view.to_send(pausing).named("tried_"),
            "tried_at": NOW,
            "tried_reason": reason,
            "claim": _CLAIM,
            "pausing": flag(pausing),
            "open_requests": sa.func.coalesce(entry.open_requests, 0) + 1,
            "retarget_at": _retarget_at(view),
            "seen_sending": view.sending,
            "seen_crawl": view.crawl,
            "seen_config_id": view.row_config_id,
            "seen_asked": sa.func.coalesce(entry.asked, 0),
            **states.SEND.literals,
            "waiting_since": sa.func.coalesce(
                entry.waiting_since,
                sa.literal(lease.noted(progress.c.waiting_since), sa.BigInteger),
                NOW,
            ),
        }
        still_due: Expression = reason.is_not(None)
        if lease.operation is Operation.UPDATE:
            columns["config_id"] = view.config_id
            # A changed id or a pause that arose since the set was stored has passed no guard yet,
            # and a recovery that is still due has not been counted.
            still_due = reason.not_in(map(number, (*CHANGED_IDS, Reason.RECOVERY_DUE))) & (
                ~pausing | (given.c.reason == number(Reason.GONE))
            )
            if not self._may_pause:
                still_due &= ~view.deactivates()
        if self._requested_since is not None:
            still_due &= entry.asked_at >= self._requested_since
        rows = view.keyed(given.table, given.c.row_id, *labelled(**columns)).where(still_due)
        return lease.console.backend.upsert(ENTRIES[lease.data_type], rows, overwrite=True)


def _intent(
    key: int, row_id: int, config_id: int | None, pausing: int, lost_passes: int, *values: Any
) -> Intent:
    sent = Values._make((*values[:-1], bool(values[-1])))
    return Intent(key, row_id, config_id, sent, bool(pausing), lost_passes)


def _retarget_at(view: RowView) -> Expression:
    """When the target now being sent was first sent, if PLG may hold another."""
    never = sa.cast(sa.null(), sa.BigInteger)
    from_tried = view.differ(view.current, view.tried, TARGET_FIELDS)
    from_acked = view.acked["active"].is_not(None) & view.differ(
        view.current, view.acked, TARGET_FIELDS
    )
    return sa.case(
        (view.gone, never),
        (view.is_open & from_tried, NOW),
        (view.is_open & view.entry.c.retarget_at.is_not(None), view.entry.c.retarget_at),
        (from_acked, NOW),
        else_=never,
    )


def park_open_creates(lease: Lease) -> None:
    """Under `hold`: whatever a dead sender left in flight is parked, never sent again."""
    view = RowView(lease.console, lease.data_type)
    left = view.open_create & (view.entry.c.parked == 0)
    message = "the sender stopped before it had stored PLG's reply"
    record = recording(view, sa.select().where(left), Event.PARKED, message=sa.literal(message))
    park = states.PARK.update(ENTRIES[lease.data_type], left, last_error=message)

    def work(connection: sa.Connection) -> None:
        if connection.execute(record, {"now": lease.console.now(connection)}).rowcount:
            connection.execute(park)

    lease.write(work, Access.SCAN)
