"""Operator requests: pausing, retrying and resolving. They write the ledger alone."""

from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db import states
from plg_crawler_assets.console_db.backends import Access, Bulk, Expression
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import last_failure
from plg_crawler_assets.console_db.history import recording
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.rules import NOW, RowView, labelled, number
from plg_crawler_assets.console_db.schema import ENTRIES, storable, types
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Event


def set_paused(
    console: Console, data_types: Iterable[DataType], note: str | None, *, paused: bool
) -> None:
    since = sa.func.coalesce(types.c.paused_at, console.backend.now) if paused else None
    change = sa.update(types).where(types.c.data_type.in_([each.code for each in data_types]))
    change = change.values(paused_at=since, pause_note=storable(note))
    console.execute(change)


def request_resend_of_errors(view: RowView, row_ids: Sequence[int], text: str | None) -> int:
    """Make Error rows and refused pauses due now. Returns how many."""
    error = view.row.c.sending_status == view.codes.sending.error
    chosen = error & (view.entry.c.parked.is_distinct_from(1))
    mentions = _mentions(view.entry.c.last_error, text)
    pauses = view.pause_failed & view.entry.c.next_attempt_at.is_not(None) & mentions
    pauses &= view.entry_row_id.in_(row_ids) if row_ids else sa.true()
    retry = states.RETRY.update(ENTRIES[view.data_type], pauses, asked_at=view.console.backend.now)
    count = view.console.execute(retry, Access.SCAN)
    return count + _request(view, chosen & mentions, row_ids)


def request_recrawl(view: RowView, row_ids: Sequence[int], text: str | None) -> int:
    """Have the configs of active rows whose crawl failed sent again. Returns how many."""
    failed = (view.row.c.crawl_status == view.codes.crawl.error) & (view.current["active"] == 1)
    chosen = failed & view.live_config_id.is_not(None) & view.known_sending
    requests = sa.func.coalesce(view.entry.c.asked, 0) + 1
    chosen &= _mentions(last_failure(view), text)
    return _request(view, chosen, row_ids, asked=requests, recrawl=number(1))


def _mentions(message: Expression, text: str | None) -> Expression:
    return sa.true() if text is None else message.icontains(text, autoescape=True)


def _request(
    view: RowView, chosen: Expression, row_ids: Sequence[int], **changes: Expression
) -> int:
    row = view.row.c
    chosen = chosen & ~view.gone & (row.id.in_(row_ids) if row_ids else sa.true())
    changes |= {"row_id": row.id, "asked_at": view.console.backend.now, **states.RETRY.literals}
    rows = view.rows(*labelled(**changes)).where(chosen)
    request = view.console.backend.upsert(ENTRIES[view.data_type], rows, overwrite=True)
    details = {"row_id": row.id, "config_id": view.live_config_id}
    record = recording(view, view.rows().where(chosen), Event.RETRY_ASKED, **details)

    def work(connection: sa.Connection) -> int:
        count = connection.execute(record, {"now": view.console.now(connection)}).rowcount
        connection.execute(request)
        return count

    return view.console.write(work, Access.MIXED)


def holders_of(view: RowView, config_ids: Iterable[int]) -> dict[int, int]:
    """For each of these config ids that a live row holds, the row."""
    given = Bulk(view.console.backend, id=int)
    query = view.rows(view.live_config_id, view.row.c.id)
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
