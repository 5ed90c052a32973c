"""Noticing changes to a console's table, far more cheaply than a pass finds them.

A fingerprint of some rows reads that one table. Only when it differs from the last one are those
rows compared with the ledger.
"""

import warnings
import zlib
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Expression, Query, number
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.pending import candidates
from plg_crawler_assets.console_db.rules import Contested, RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Reason

RECENT_ROWS = 400
_MIN_SLICE_BITS = 13  # a slice spans at least 8,192 ids
_MAX_SLICES_BITS = 4  # and a table has at most 17
_PRIME = 1_000_003  # keeps a sum of ids within 64 bits
# The other reasons come with time or from PLG, and are left to the schedules.
_MAY_BE_AN_EDIT = (
    *(Reason.NOT_SENT, Reason.CHANGED, Reason.GONE, Reason.ERROR_DUE, Reason.ABANDONED_CREATE),
    *(Reason.NOT_IN_LEDGER, Reason.ID_REPLACED, Reason.ID_EMPTIED, Reason.RETRY, Reason.RESEND),
)


class Slice(NamedTuple):
    """A range of ids. The first and the last are open, so that they cover rows that have gone."""

    start: int | None
    stop: int | None

    def covers(self, column: Expression) -> Expression:
        after = [] if self.start is None else [column >= self.start]
        before = [] if self.stop is None else [column < self.stop]
        return sa.and_(sa.true(), *after, *before)


class Recent(NamedTuple):
    """The rows with the latest `updated_at`, newest first. No clock or time zone comes into it."""

    ids: Sequence[int]

    def covers(self, column: Expression) -> Expression:
        return column.in_(self.ids)


class WatchedTable:
    def __init__(self, console: Console, data_type: DataType) -> None:
        self.console, self.data_type = console, data_type
        self._view = view = RowView(console, data_type)
        self._id = view.row.c.id
        self.is_indexed = has_updated_at_index(view)
        ids = sa.select(view.row_id).where(*view.has_readable_id).limit(1)
        ends = (ids.order_by(order).scalar_subquery() for order in (self._id, self._id.desc()))
        ((self._lowest, self._highest),) = console.all(sa.select(*ends))

    @property
    def slices(self) -> list[Slice]:
        """Their bounds are multiples of a power of two, so new rows seldom move them."""
        lowest, highest = self._lowest or 0, self._highest or 0
        width = 2 ** max(_MIN_SLICE_BITS, (highest - lowest).bit_length() - _MAX_SLICES_BITS)
        bounds = range((lowest // width + 1) * width, highest + 1, width)
        return [Slice(*pair) for pair in pairwise([None, *bounds, None])]

    def fingerprint(self, rows: Slice) -> tuple[str, int]:
        """Also how many rows there are. Where `recent` sees the edits, it is of the ids alone."""
        summed = self._view.row_id % number(_PRIME) if self.is_indexed else self._checksum
        query = sa.select(sa.func.count(), sa.func.sum(summed)).select_from(self._view.row)
        query = query.where(rows.covers(self._id))
        ((count, total),) = self.console.read(lambda c: c.execute(query).all(), Access.MIXED)
        return _digest([rows, count, total]), count

    def recent(self) -> tuple[str, Recent]:
        """With their fingerprint."""
        view, updated_at = self._view, self._view.columns["updated_at"]
        query = sa.select(view.row_id, self._checksum)
        query = query.where(updated_at.is_not(None), *view.has_readable_id)
        rows = self.console.all(query.order_by(updated_at.desc()).limit(RECENT_ROWS))
        return _digest(sorted(map(tuple, rows))), Recent([row_id for row_id, _ in rows])

    def unsent_changes(self, rows: Slice | Recent) -> dict[tuple[DataType, Operation], int]:
        """The passes that these rows give work to, each with the highest id that it would send."""
        found = {}
        for key, halves in self._changes.items():
            parts = (query.where(rows.covers(column)) for query, column in halves)
            query = sa.select(sa.func.max(sa.union_all(*parts).subquery("changes").c.row_id))
            if (row_id := self.console.scalar(query, Access.MIXED)) is not None:
                found[key] = row_id
        return found

    @cached_property
    def _checksum(self) -> Expression:
        view, backend = self._view, self.console.backend
        values = [
            backend.text(column) if isinstance(column.type, sa.String) else column
            for column in view.row.c
            if column.key != "crawl_status"  # every pull changes it, and no config depends on it
        ]
        if "deleted_at" in view.columns:
            values.append(backend.text(view.columns["deleted_at"]))
        return backend.checksum(backend.joined(values))

    @cached_property
    def _changes(self) -> dict[tuple[DataType, Operation], list[tuple[Query, Expression]]]:
        """By pass, its queries, each with the column that holds this table's ids."""
        changes: dict[tuple[DataType, Operation], list[tuple[Query, Expression]]] = {}
        for reader in self.console.data_types:
            if reader is self.data_type:
                for operation in (Operation.UPDATE, Operation.CREATE):
                    rows, entries = _edited(self._view, operation)
                    entry_id = self._view.entry.c.row_id
                    changes[reader, operation] = [(rows, self._id), (entries, entry_id)]
            elif reader.parent is self.data_type and reader.parent_column:
                view = RowView(self.console, reader)  # whose rows take their target from ours
                link = view.columns.joinable(reader.parent_column)
                for operation in (Operation.UPDATE, Operation.CREATE):
                    changes[reader, operation] = [(_edited(view, operation)[0], link)]
        return changes


def _edited(view: RowView, operation: Operation) -> list[Query]:
    """The halves of the set, less the rows that are in it for no doing of the console's."""
    reason = view.reason(operation)
    only_waited = (reason == number(Reason.ERROR_DUE)) & ~view.differ(view.current, view.tried)
    edited = reason.in_(map(number, _MAY_BE_AN_EDIT)) & ~only_waited
    return [half.where(edited) for half in candidates(view, operation, Contested())]


def _digest(figures: object) -> str:
    return f"{zlib.crc32(repr(figures).encode()):x}"


def has_updated_at_index(view: RowView) -> bool:
    """Whether an index gives all of the table's rows in the order of their `updated_at`."""
    if "updated_at" not in view.columns:
        return False
    fold = view.console.backend.fold_name
    wanted = fold(view.columns["updated_at"].name)

    def read(connection: sa.Connection) -> bool:
        # It warns of each index on an expression.
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            indexes = sa.inspect(connection).get_indexes(view.row.name)
        return any(
            fold(each["column_names"][0] or "") == wanted
            and not any(
                key.endswith(("_where", "_using")) for key in each.get("dialect_options", {})
            )
            for each in indexes
        )

    return view.console.read(read)


def has_rows(view: RowView, at_least: int) -> bool:
    """Reads no more than that many."""
    last = sa.select(view.row.c.id).offset(at_least - 1).limit(1)
    return bool(view.console.all(last, Access.MIXED))
