"""The rows that the next pass would send, read without storing anything."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Query, Row
from plg_crawler_assets.console_db.health import in_pages
from plg_crawler_assets.console_db.pending import candidates, send_order
from plg_crawler_assets.console_db.rules import Contested, RowView, flag
from plg_crawler_assets.domain.enums import Operation, Reason
from plg_crawler_assets.domain.models import Intent, Values, values_of


class Planned(NamedTuple):
    intent: Intent
    reason: Reason
    acked: Values | None
    ledger_config_id: int | None


def _queries(view: RowView, operation: Operation, contested: Contested) -> list[Query]:
    pausing, entry = view.is_pause(operation), view.entry.c
    columns = {
        "turn": send_order(view),
        "former_row_id": entry.former_row_id,
        "ledger_config_id": entry.config_id,
        "pausing": flag(pausing),
        **view.acked.named("acked_"),
        **view.to_send(pausing).named("new_"),
    }
    return candidates(view, operation, contested, **columns)


def _planned(row: Row, operation: Operation) -> Planned:
    row_id = row.row_id if row.former_row_id is None else row.former_row_id
    config_id = row.config_id if operation is Operation.UPDATE else None
    values = Values._make(getattr(row, f"new_{name}") for name in Values._fields)
    values = values._replace(active=bool(values.active))
    intent = Intent(row.row_id, row_id, config_id, values, bool(row.pausing))
    return Planned(intent, Reason(row.reason), values_of(row, "acked_"), row.ledger_config_id)


def all_planned(view: RowView, operation: Operation, contested: Contested) -> Iterator[Planned]:
    rows, entries = _queries(view, operation, contested)
    found = chain(in_pages(view, rows, view.row.c.id), in_pages(view, entries, view.entry.c.row_id))
    return (_planned(row, operation) for row in found)


def first_planned(
    view: RowView, operation: Operation, contested: Contested, limit: int
) -> list[Planned]:
    """In the order of sending."""
    members = sa.union_all(*_queries(view, operation, contested)).subquery("members")
    query = sa.select(members).order_by(members.c.turn, members.c.row_id).limit(limit)
    return [_planned(row, operation) for row in view.console.all(query, Access.SCAN)]
