"""Operator requests: pausing, retrying and resolving. They write the ledger alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk, Expression, Query
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import last_failure
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.rules import NOW, RowView, labelled, number
from plg_crawler_assets.console_db.schema import ENTRIES, failures, storable, types
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Event


def set_paused(
    console: Console, data_types: Iterable[DataType], note: str | None, *, paused: bool
) -> None:
    since = sa.func.coalesce(types.c.paused_at, console.backend.now) if paused else None
    change = sa.update(types).where(types.c.data_type.in_([each.code for each in data_types]))
    change = change.values(paused_at=since, pause_note=storable(note))
    console.execute(change)


@dataclass
class RetryRequest:
    """Which rows an operator wants tried again. Each method returns how many it found."""

    row_ids: Sequence[int] = ()
    text: str | None = None  # a part of PLG's message
    mall_id: int | None = None
    limit: int | None = None  # what is left of it, over every call
    dry_run: bool = False

    def resend_errors(self, view: RowView) -> int:
        """Make Error rows and refused pauses due now."""
        entry = view.entry.c
        error = view.sending == view.codes.sending.error
        chosen = error & entry.parked.is_distinct_from(1)
        return self._of_pauses(view) + self._of_rows(view, chosen, entry.last_error)

    def recrawl(self, view: RowView) -> int:
        """Have the configs of active rows whose crawl failed sent again."""
        failed = (view.crawl == view.codes.crawl.error) & (view.current["active"] == 1)
        chosen = failed & view.live_config_id.is_not(None) & view.known_sending
        requests = sa.func.coalesce(view.entry.c.asked, 0) + 1
        changes = {"asked": requests, "recrawl": number(states.BY_OPERATOR)}
        return self._of_rows(view, chosen, last_failure(view), **changes)

    def _of_pauses(self, view: RowView) -> int:
        entry = view.entry.c
        chosen = view.pause_failed & entry.next_attempt_at.is_not(None)
        chosen &= self._matches(view.entry_row_id, view.tried["mall_id"], entry.last_error)

        def request(last: Expression) -> int:
            entries, now = ENTRIES[view.data_type], view.console.backend.now
            retry = states.RETRY.update(entries, chosen & last, asked_at=now)
            return view.console.execute(retry, Access.SCAN)

        return self._within_limit(view, sa.select(entry.row_id).where(chosen), request)

    def _of_rows(
        self, view: RowView, chosen: Expression, message: Expression, **changes: Expression
    ) -> int:
        row_id = view.row_id
        chosen &= ~view.gone & self._matches(row_id, view.current["mall_id"], message)
        return self._within_limit(
            view,
            view.rows(row_id).where(chosen),
            lambda last: _request(view, chosen & last, changes),
        )

    def _matches(self, row_id: Expression, mall_id: Expression, message: Expression) -> Expression:
        return sa.and_(
            row_id.in_(self.row_ids) if self.row_ids else sa.true(),
            sa.true() if self.mall_id is None else mall_id == self.mall_id,
            sa.true() if self.text is None else message.icontains(self.text, autoescape=True),
        )

    def _within_limit(
        self, view: RowView, keys: Query, request: Callable[[Expression], int]
    ) -> int:
        """`request` takes a condition that keeps it to the lowest of the keys."""
        if self.limit is None and not self.dry_run:
            return request(sa.true())
        key = keys.selected_columns[0]
        (first,) = keys.order_by(key).limit(self.limit).subquery("chosen").c
        extent = sa.select(sa.func.count(), sa.func.max(first))
        count, last = view.console.all(extent, Access.MIXED)[0]
        if count and not self.dry_run:
            count = request(key <= last)
        if self.limit is not None:
            self.limit = max(self.limit - count, 0)
        return int(count)


def _request(view: RowView, chosen: Expression, changes: Mapping[str, Expression]) -> int:
    entry = view.entry.c
    columns = {**changes, "row_id": view.row_id, "asked_at": NOW, **states.RETRY.literals}
    rows = view.rows(*labelled(**columns)).where(chosen)
    writes: list[sa.Executable] = [
        view.console.backend.upsert(ENTRIES[view.data_type], rows, overwrite=True)
    ]
    if "recrawl" in changes:
        just_asked = (entry.asked_at == NOW) & (entry.recrawl == states.BY_OPERATOR)
        theirs = view.has_streak() & (failures.c.row_id == entry.row_id) & just_asked
        writes.append(sa.update(failures).where(theirs).values(retries=0, waiting_since=None))
    details = {"row_id": view.row_id, "config_id": view.live_config_id}
    record = recording(view, view.rows().where(chosen), Event.RETRY_ASKED, **details)

    def work(connection: sa.Connection) -> int:
        now = {"now": view.console.now(connection)}
        count = connection.execute(record, now).rowcount
        for statement in writes:
            connection.execute(statement, now)
        return count

    return view.console.write(work, Access.MIXED)


def holders_of(view: RowView, config_ids: Iterable[int]) -> dict[int, int]:
    """For each of these config ids that a live row holds, the row."""
    given = Bulk(view.console.backend, id=int)
    query = view.rows(view.live_config_id, view.row_id)
    query = query.where(~view.gone, view.live_config_id.in_(sa.select(given.c.id)))
    ids = given.parameters([(config_id,) for config_id in config_ids])
    found = view.console.all(query, Access.SCAN, **ids)
    return {config_id: row_id for config_id, row_id in found}  # noqa: C416


def unpark(lease: Lease, config_ids: Mapping[int, int | None]) -> None:
    """Give each parked row the config that PLG made for it; with None, let it be created again."""
    view = RowView(lease.console, lease.data_type)
    entry, given = view.entry.c, Bulk(lease.console.backend, row_id=int, config_id=int)
    chosen = (entry.row_id == given.c.row_id) & view.open_create
    record = recording(view, sa.select().where(chosen), Event.RESOLVED, config_id=given.c.config_id)
    still_open = sa.case((given.c.config_id.is_(None), 0), else_=entry.open_requests)
    changes = {"config_id": given.c.config_id, "open_requests": still_open, "asked_at": NOW}
    change = states.RESOLVE.update(ENTRIES[lease.data_type], chosen, **changes)

    def work(connection: sa.Connection) -> None:
        parameters = given.parameters(list(config_ids.items()))
        parameters["now"] = lease.console.now(connection)
        connection.execute(record, parameters)
        connection.execute(change, parameters)

    lease.write(work)


def request_resend(console: Console, data_type: DataType) -> None:
    """Have the next update pass send every config again."""
    entries = ENTRIES[data_type]
    configured = entries.c.config_id.is_not(None)
    console.execute(
        states.RETRY.update(entries, configured, asked=entries.c.asked + 1), Access.SCAN
    )
