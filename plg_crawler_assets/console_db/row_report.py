"""Everything that is known about one row, for `explain`."""

from collections.abc import Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Bulk, Expression, Query, Row
from plg_crawler_assets.console_db.drift import standing_finding
from plg_crawler_assets.console_db.rules import RowView, flag, labelled
from plg_crawler_assets.console_db.schema import WRITTEN_COLUMNS, drift, history, results
from plg_crawler_assets.console_db.states import state_of
from plg_crawler_assets.domain.enums import Operation

MAX_MATCHES = 20
_MAX_EVENTS = 30


def _keys(view: RowView, query: Query) -> list[int]:
    """Reads the whole table, since the console has no index but its key."""
    return sorted({each for (each,) in view.console.all(query.limit(MAX_MATCHES), Access.MIXED)})


def rows_holding(view: RowView, config_id: int) -> list[int]:
    """With the id in the row, or in the ledger alone where the console has emptied it."""
    row, entry = view.row.c, view.entry.c
    in_ledger = sa.select(entry.config_id).where(entry.row_id == row.id).scalar_subquery()
    held = sa.case((row.crawl_config_id.is_(None), in_ledger), else_=view.row_config_id)
    return _keys(view, sa.select(view.row_id).where(held == config_id, *view.has_readable_id))


def rows_that_held(view: RowView, config_id: int) -> list[int]:
    """Also a row that has given it up, or that has gone."""
    entry = view.entry.c
    return _keys(view, sa.select(view.entry_row_id).where(entry.config_id == config_id))


def rows_with_target(view: RowView, term: str) -> list[int]:
    """Rows that have it, or else rows that had it when PLG last acknowledged them."""
    having = view.current["term"] == term
    if link := view.data_type.parent_column:
        owners = _keys(view, sa.select(view.owner.c.id).where(having))
        having = view.columns.joinable(link).in_(owners)
    found = _keys(view, sa.select(view.row_id).where(having, *view.has_readable_id))
    acknowledged = sa.select(view.entry_row_id).where(view.acked["term"] == term)
    return found or _keys(view, acknowledged)


def read_rows(view: RowView, row_ids: Sequence[int]) -> Sequence[Row]:
    """Each row beside its entry, with the verdicts of the rules; of those where either exists."""
    given, row, entry = Bulk(view.console.backend, row_id=int), view.row.c, view.entry.c
    kept = ("acked_at", "last_error", "attempts", "next_attempt_at", "extra_send_at")
    columns: dict[str, Expression] = {
        **{name: view.columns.value(name) for name in WRITTEN_COLUMNS},
        **{name: entry[name] for name in kept},
        **view.current.named("current_"),
        **view.acked.named("acked_"),
        "state": state_of(view.entry),
        "config_id": view.config_id,
        "deleted": flag(view.deleted),
        "gone": flag(view.gone),
        "parked": flag(view.parked),
        "pause_failed": flag(view.pause_failed & (view.is_open | entry.config_id.is_not(None))),
        "not_found": flag(entry.not_found_at.is_not(None)),
        "finding": standing_finding(view, drift.c.finding),
        "found_at": standing_finding(view, drift.c.found_at),
        "create_reason": view.reason(Operation.CREATE),
        "update_reason": view.reason(Operation.UPDATE),
    }
    query = view.keyed(given.table, given.c.row_id, *labelled(**columns))
    query = query.where(row.id.is_not(None) | entry.row_id.is_not(None)).order_by(given.c.row_id)
    return view.console.all(
        query, Access.BY_KEY, **given.parameters([(row_id,) for row_id in row_ids])
    )


def read_history(view: RowView, row_id: int) -> Sequence[Row]:
    """The latest entries, newest first."""
    of_row = (history.c.data_type == view.data_type.code) & (history.c.row_id == row_id)
    # By time, since ordering by the key tempts a planner to walk the whole table along it.
    newest_first = (history.c.happened_at.desc(), history.c.id.desc())
    query = sa.select(history).where(of_row).order_by(*newest_first).limit(_MAX_EVENTS)
    return view.console.all(query)


def read_failures(view: RowView, config_id: int) -> Sequence[Row]:
    result = results.c
    query = sa.select(result.crawled_at, result.verdict, result.message).where(
        result.data_type == view.data_type.code, result.config_id == config_id, result.failed == 1
    )
    return view.console.all(query.order_by(result.crawled_at.desc()).limit(_MAX_EVENTS))
