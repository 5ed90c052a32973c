"""Adding a wishlist's new rows in one transaction, and what the console's columns accept."""

import contextlib
import warnings
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa
import tenacity

from plg_crawler_assets.console_db.backends import Access, Bulk, Expression, Query, Row
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_tables
from plg_crawler_assets.console_db.tables import require_table
from plg_crawler_assets.domain.data_types import REVIEWS, DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import SHARED_FIELDS

_LONGEST_TEXT = 1000  # what Bulk carries on MySQL


@dataclass(frozen=True)
class ColumnLimit:
    name: str  # the console's
    sql_type: sa.types.TypeEngine[Any]
    nullable: bool
    has_default: bool
    unique: bool
    width: int
    choices: Container[str] | None
    integers: Container[int]
    refers_to: str | None
    known_ids: Container[int]  # of the table that it refers to


Limits = Mapping[str, ColumnLimit]


def column_limits(console: Console, data_type: DataType) -> Limits:
    """Refuses a table that demands a value in a column of which we know nothing."""
    require_tables(console, [data_type])
    table, fold = console.table(data_type), console.backend.fold_name

    def reflect(connection: sa.Connection) -> sa.Table:
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            known = sa.MetaData()
            return sa.Table(table.name, known, autoload_with=connection, resolve_fks=False)

    keys = {fold(column.name): column.key for column in table.c}
    limits = {}
    for column in console.read(reflect, Access.SCAN).c:
        key = keys.get(fold(column.name))
        if key is not None and key not in ("id", "crawl_config_id"):
            limits[key] = _limit(console, data_type, key, column)
        elif key != "id" and not column.nullable and column.server_default is None:
            raise SyncError(
                f"{table.name}.{column.name} is NOT NULL with no default, and an import has no"
                " value for it. Give the column a default, or add the rows in the console."
            )
    return limits


def _referred(
    console: Console, data_type: DataType, key: str, column: sa.Column[Any]
) -> tuple[str | None, Container[int]]:
    """Only a declared key binds `mall_id`: the embedded database lists no malls."""

    def ids(query: Query) -> set[int]:
        return {each for (each,) in console.all(query, Access.SCAN)}

    if (parent := data_type.parent) and key == data_type.parent_column:
        columns = require_table(console, parent)
        return console.map.table(parent), ids(sa.select(columns["id"]).where(~columns.soft_deleted))
    for foreign in column.foreign_keys if isinstance(column.type, sa.Integer) else ():
        *schema, table, name = foreign.target_fullname.split(".")
        # We may have no right to read that table. The key itself then refuses a wrong id.
        with contextlib.suppress(SyncError):
            source = sa.table(table, sa.column(name), schema=".".join(schema) or None)
            return table, ids(sa.select(source))
    return None, ()


def _limit(console: Console, data_type: DataType, key: str, column: sa.Column[Any]) -> ColumnLimit:
    refers_to, known_ids = _referred(console, data_type, key, column)
    is_text = isinstance(console.table(data_type).c[key].type, sa.String)
    keys: list[sa.Index | sa.UniqueConstraint] = [
        *(index for index in column.table.indexes if index.unique),
        *(rule for rule in column.table.constraints if isinstance(rule, sa.UniqueConstraint)),
    ]
    return ColumnLimit(
        name=console.map.column(data_type, key),
        sql_type=column.type,
        nullable=bool(column.nullable),
        has_default=column.server_default is not None,
        unique=any(each.columns.keys() == [column.name] for each in keys),
        width=min(getattr(column.type, "length", None) or _LONGEST_TEXT, _LONGEST_TEXT),
        choices=getattr(column.type, "enums", None),
        integers=() if is_text else require_table(console, data_type).holds(key),
        refers_to=refers_to,
        known_ids=known_ids,
    )


OPTIONAL_COLUMNS = (*SHARED_FIELDS, "status")

Target = tuple[Any, ...]  # the values of a type's own columns
Extras = tuple[int | None, ...]  # the values of OPTIONAL_COLUMNS
Wanted = Mapping[Target, Extras]

_PAGE_ROWS = 50_000
# The longest rows then still fit in MariaDB's default packet of 16 MB.
_INSERT_ROWS = 2_500
_LOCK_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Added:
    rows: int
    reviews: int


@dataclass(frozen=True)
class Importer:
    """With the limits of reviews among those of products, each product gets its review row."""

    console: Console
    limits: Mapping[DataType, Limits]
    dry_run: bool
    progress: Callable[[int, int], None]

    def add_missing(self, data_type: DataType, wanted: Wanted) -> Added:
        def add(connection: sa.Connection) -> Added:
            if not self.dry_run:
                self._wait_for_lock(connection)
            missing = self._add(connection, data_type, wanted)
            if data_type is not REVIEWS.parent or REVIEWS not in self.limits:
                return Added(missing, 0)
            reviews = self._add(connection, REVIEWS, self._reviews(connection, data_type, wanted))
            return Added(missing, reviews + (missing if self.dry_run else 0))

        return (self.console.read if self.dry_run else self.console.write)(add, Access.BY_KEY)

    def _wait_for_lock(self, connection: sa.Connection) -> None:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda locked: not locked),
            wait=tenacity.wait_fixed(0.1),
            stop=tenacity.stop_after_delay(_LOCK_WAIT_SECONDS),
            retry_error_callback=lambda _: False,
        )
        if not retrying(self.console.backend.try_import_lock, connection):
            raise SyncError("Another import is still under way. Try again when it has ended.")

    def _add(self, connection: sa.Connection, data_type: DataType, wanted: Wanted) -> int:
        missing = dict(wanted)
        # Compared here, where no collation can make two different keywords equal.
        for row in self._stored(connection, data_type):
            missing.pop(row[1:], None)
        if missing and not self.dry_run:
            self._insert(connection, data_type, missing)
        return len(missing)

    def _reviews(self, connection: sa.Connection, products: DataType, wanted: Wanted) -> Wanted:
        """Where the console holds a product twice, one review row is enough for both."""
        reviewed = {row[1] for row in self._stored(connection, REVIEWS)}
        chosen: dict[Target, int] = {}
        for row in self._stored(connection, products):
            if (target := row[1:]) in wanted and (target not in chosen or row[0] in reviewed):
                chosen[target] = row[0]
        return {(int(row_id),): wanted[target] for target, row_id in chosen.items()}

    def _stored(self, connection: sa.Connection, data_type: DataType) -> Iterator[Row]:
        """Each row's id and target, a page at a time along the key."""
        columns, text = require_table(self.console, data_type), self.console.backend.text
        row = columns.table.c
        own = (
            text(row[n]) if isinstance(row[n].type, sa.String) else columns.value(n)
            for n in data_type.own_columns
        )
        query = sa.select(row.id, *own).order_by(row.id).limit(_PAGE_ROWS)
        link = data_type.parent_column
        # Under a unique key, even a deleted review row keeps its product from having another.
        if not (link and self.limits[data_type][link].unique):
            query = query.where(~columns.soft_deleted)
        page = connection.execute(query).all()
        yield from page
        while len(page) == _PAGE_ROWS:
            page = connection.execute(query.where(row.id > page[-1][0])).all()
            yield from page

    def _insert(self, connection: sa.Connection, data_type: DataType, rows: Wanted) -> None:
        table, backend = self.console.table(data_type), self.console.backend
        limits = self.limits[data_type]
        # Extras that all rows share are sent once, not with every row.
        distinct = set(rows.values())
        varied = len(distinct) > 1
        names = data_type.own_columns + (OPTIONAL_COLUMNS if varied else ())
        values = (target + extras for target, extras in rows.items()) if varied else iter(rows)
        bulk = Bulk(backend, **{name: table.c[name].type.python_type for name in names})
        given: dict[str, Expression] = {name: bulk.c[name] for name in data_type.own_columns}
        given["sending_status"] = sa.literal(self.console.codes.sending.not_sent)
        given["crawl_status"] = sa.literal(self.console.codes.crawl.new)
        for name, extras in zip(OPTIONAL_COLUMNS, zip(*distinct, strict=True), strict=True):
            # A column that is empty throughout takes the table's own default.
            if set(extras) != {None}:
                given[name] = bulk.c[name] if varied else sa.literal(extras[0])
        stored = (
            backend.assignable(value, limits[name].sql_type)
            if isinstance(table.c[name].type, sa.String)
            else require_table(self.console, data_type).stored(name, value)
            for name, value in given.items()
        )
        insert = sa.insert(table).from_select(list(given), sa.select(*stored))
        for done in range(0, len(rows), _INSERT_ROWS):
            self.progress(done, len(rows))
            connection.execute(insert, bulk.parameters(list(islice(values, _INSERT_ROWS))))
        # SQLite alone lets a key be NULL, where it is not the kind that numbers itself.
        if connection.execute(sa.select(table.c.id).where(table.c.id.is_(None)).limit(1)).first():
            raise SyncError(f"{table.name}.{table.c.id.name} does not number new rows by itself.")
