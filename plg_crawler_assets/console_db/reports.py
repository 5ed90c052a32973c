"""The figures behind `status`, the sensors and the source assets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Row
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import unresolved
from plg_crawler_assets.console_db.leases import of
from plg_crawler_assets.console_db.pending import Tally, candidates, since, stored_keys, tally
from plg_crawler_assets.console_db.rules import Contested, RowView, labelled
from plg_crawler_assets.console_db.schema import progress, types
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Reason
from plg_crawler_assets.domain.models import PREVIEW_ROWS, SHARED_FIELDS


def count_by_state(view: RowView) -> Sequence[Row]:
    """(sending_status, crawl_status, how many rows), without the deleted."""
    query = sa.select(view.sending, view.crawl, sa.func.count()).where(~view.deleted)
    query = query.group_by(view.row.c.sending_status, view.row.c.crawl_status)
    return view.console.all(query, Access.MIXED)


def count_by_activity(view: RowView) -> Sequence[Row]:
    """(status, whether that means active, how many rows), commonest first, without the deleted."""
    status = view.row.c.status
    query = sa.select(view.columns.value("status"), view.current["active"], sa.func.count())
    query = query.where(~view.deleted).group_by(status).order_by(sa.func.count().desc(), status)
    return view.console.all(query, Access.MIXED)


def estimate_pending(view: RowView, operation: Operation, *, unsent: bool) -> dict[Reason, Tally]:
    """The set without comparing every Sent row: of those, only the ones that a pass has stored.

    `unsent` is whether the table has any other rows.
    """
    waited, sent = since(view), view.codes.sending.sent
    parts = []
    if operation is Operation.UPDATE:
        reason = view.reason(operation)
        unflagged = set(Reason) - {Reason.NOT_SENT, Reason.ERROR_DUE}
        keys = stored_keys(view.data_type, operation, *sorted(unflagged))
        columns = labelled(reason=reason, config_id=view.config_id, since=waited)
        still = reason.is_not(None) & (sa.func.coalesce(view.sending, sent) == sent)
        parts.append(view.keyed(keys, keys.c.row_id, *columns).where(still))
    if unsent:
        rows, _ = candidates(view, operation, Contested(), since=waited)
        parts.append(rows.where(view.sending != sent))
    if not parts:
        return {}
    return view.console.read(lambda connection: tally(view, connection, parts), Access.MIXED)


def count_parked(view: RowView, *, exact: bool = True) -> int:
    """Unless `exact`, without deleted rows, which spares a scan of the ledger."""
    query = sa.select(sa.func.count()).select_from(view.entry).where(unresolved(view))
    if not exact:
        row = view.row.c
        parked = sa.exists().where(view.entry.c.row_id == row.id, unresolved(view))
        unsent = view.sending != view.codes.sending.sent
        query = sa.select(sa.func.count(sa.case((unsent, sa.case((parked, 1)))))).select_from(
            view.row
        )
    return int(view.console.scalar(query, Access.MIXED))


def read_progress(console: Console, data_type: DataType) -> dict[Operation, Row]:
    query = sa.select(progress).where(progress.c.data_type == data_type.code)
    return {Operation(row.operation): row for row in console.all(query)}


def read_pause(console: Console, data_type: DataType) -> tuple[int | None, str | None]:
    """Since when syncing is paused, and the operator's note."""
    query = sa.select(types.c.paused_at, types.c.pause_note)
    query = query.where(types.c.data_type == data_type.code)
    paused_at, note = console.all(query)[0]
    return paused_at, note


def note_backlog(console: Console, data_type: DataType, operation: Operation, rows: int) -> None:
    """Start or stop the clock on rows that no pass has reached, as a pass would if one ran."""
    start = sa.func.coalesce(progress.c.waiting_since, console.backend.now) if rows else None
    note = sa.update(progress).where(of(progress, data_type, operation)).values(waiting_since=start)
    console.execute(note)


@dataclass(frozen=True)
class SourceSummary:
    rows: int
    active: int
    with_config: int
    by_status: dict[str, int]  # such as sending_status/Sent
    version: str  # changes with the console's columns, not with the three that we write


def highest_id(console: Console, data_type: DataType) -> int | None:
    """One look at the key's index, so it can be asked every few seconds."""
    view = RowView(console, data_type, ledger=False)
    query = sa.select(view.row_id).where(*view.has_readable_id)
    query = query.order_by(view.row.c.id.desc()).limit(1)
    highest: int | None = console.scalar(query)
    return highest


def summarise_source(console: Console, data_type: DataType) -> SourceSummary:
    """Reads the whole table."""
    view = RowView(console, data_type, ledger=False)
    row, backend = view.row.c, console.backend
    names = ("id", *data_type.own_columns, *SHARED_FIELDS, "status")
    content: sa.ColumnElement[str] = sa.literal("", sa.Text)
    for name in names:
        content = content.concat("|").concat(sa.func.coalesce(backend.text(row[name]), ""))
    states = (row.sending_status, row.crawl_status)
    query = sa.select(
        view.sending,
        view.crawl,
        sa.func.count(),
        sa.func.sum(view.current["active"]),
        sa.func.count(row.crawl_config_id),
        sa.func.sum(backend.checksum(content)),
    ).where(~view.deleted)
    groups = console.all(query.group_by(*states), Access.SCAN)
    rows, active, with_config, checksum = (
        sum(int(group[at] or 0) for group in groups)
        for at in range(len(states), len(query.selected_columns))
    )
    by_status = Counter[str]()
    for sending, crawl, count, *_ in groups:
        by_status[f"sending_status/{console.codes.sending_name(sending)}"] += count
        by_status[f"crawl_status/{console.codes.crawl_name(crawl)}"] += count
    version = f"{rows}-{checksum % 2**64:x}"
    return SourceSummary(rows, active, with_config, dict(sorted(by_status.items())), version)


def newest_rows(console: Console, data_type: DataType) -> list[Sequence[object]]:
    """In the columns of `column_types`."""
    table = console.table(data_type)
    query = sa.select(table).order_by(table.c.id.desc()).limit(PREVIEW_ROWS)
    return list(console.all(query))
