"""Adding the rows of a wishlist that the console does not have yet, in one transaction."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.console_db.column_limits import Limits, not_deleted
from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.console_tables import TABLES
from plg_crawler_assets.console_db.flavours import Access, Bulk, Row
from plg_crawler_assets.domain.data_types import REVIEWS, DataType
from plg_crawler_assets.domain.errors import SyncError

OPTIONAL_COLUMNS = ("schedule_id", "schedule_priority", "status")

Target = tuple[Any, ...]  # the values of a type's own columns
Extras = tuple[int | None, ...]  # the values of OPTIONAL_COLUMNS
Wanted = Mapping[Target, Extras]

_PAGE_ROWS = 50_000
# The longest rows then still fit in MariaDB's default packet of 16 MB.
_INSERT_ROWS = 2_500
_TURN_SECONDS = 600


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
                self._wait_for_turn(connection)
            missing = self._add(connection, data_type, wanted)
            if data_type is not REVIEWS.parent or REVIEWS not in self.limits:
                return Added(missing, 0)
            reviews = self._add(connection, REVIEWS, self._reviews(connection, data_type, wanted))
            return Added(missing, reviews + (missing if self.dry_run else 0))

        return (self.console.read if self.dry_run else self.console.write)(add, Access.BY_KEY)

    def _wait_for_turn(self, connection: sa.Connection) -> None:
        deadline = time.monotonic() + _TURN_SECONDS
        while not self.console.flavour.try_import_turn(connection):
            if time.monotonic() > deadline:
                raise SyncError("Another import is still under way. Try again when it has ended.")
            time.sleep(0.1)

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
        return {(row_id,): wanted[target] for target, row_id in chosen.items()}

    def _stored(self, connection: sa.Connection, data_type: DataType) -> Iterator[Row]:
        """Each row's id and target, a page at a time along the key."""
        row, text = TABLES[data_type].c, self.console.flavour.text
        own = (
            text(row[n]) if isinstance(row[n].type, sa.String) else row[n]
            for n in data_type.own_columns
        )
        query = sa.select(row.id, *own).order_by(row.id).limit(_PAGE_ROWS)
        link = data_type.parent_column
        # Under a unique key, even a deleted review row keeps its product from having another.
        if not (link and self.limits[data_type][link].unique):
            query = query.where(not_deleted(self.console, data_type))
        page = connection.execute(query).all()
        yield from page
        while len(page) == _PAGE_ROWS:
            page = connection.execute(query.where(row.id > page[-1][0])).all()
            yield from page

    def _insert(self, connection: sa.Connection, data_type: DataType, rows: Wanted) -> None:
        table, limits, flavour = TABLES[data_type], self.limits[data_type], self.console.flavour
        # Extras that all rows share are sent once, not with every row.
        distinct = set(rows.values())
        varied = len(distinct) > 1
        names = data_type.own_columns + (OPTIONAL_COLUMNS if varied else ())
        values = (target + extras for target, extras in rows.items()) if varied else iter(rows)
        bulk = Bulk(flavour, **{name: table.c[name].type.python_type for name in names})
        columns = {
            name: flavour.assignable(bulk.c[name], limits[name].sql_type)
            for name in data_type.own_columns
        }
        columns["sending_status"] = sa.literal(self.console.codes.sending.not_sent)
        columns["crawl_status"] = sa.literal(self.console.codes.crawl.new)
        for name, given in zip(OPTIONAL_COLUMNS, zip(*distinct, strict=True), strict=True):
            # A column that is empty throughout takes the table's own default.
            if set(given) != {None}:
                columns[name] = bulk.c[name] if varied else sa.literal(given[0])
        insert = sa.insert(table).from_select(list(columns), sa.select(*columns.values()))
        for done in range(0, len(rows), _INSERT_ROWS):
            self.progress(done, len(rows))
            connection.execute(insert, bulk.parameters(list(islice(values, _INSERT_ROWS))))
        # SQLite alone lets a key be NULL, where it is not the kind that numbers itself.
        if connection.execute(sa.select(table.c.id).where(table.c.id.is_(None)).limit(1)).first():
            raise SyncError(f"{table.name}.id does not number new rows by itself.")
