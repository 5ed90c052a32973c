"""What the console's real columns accept, so that a row which would not fit is named first."""

import contextlib
import warnings
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.console_tables import TABLES
from plg_crawler_assets.console_db.flavours import Access, Query
from plg_crawler_assets.console_db.readiness import require_table, require_tables
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError

_LONGEST_TEXT = 1000  # what Bulk carries on MySQL


@dataclass(frozen=True)
class ColumnLimit:
    sql_type: sa.types.TypeEngine[Any]
    nullable: bool
    has_default: bool
    unique: bool
    width: int
    choices: Container[str] | None
    integers: range
    refers_to: str | None
    known_ids: Container[int]  # of the table that it refers to


Limits = Mapping[str, ColumnLimit]


def column_limits(console: Console, data_type: DataType) -> Limits:
    """Refuses a table that demands a value in a column of which we know nothing."""
    require_tables(console, [data_type])

    def reflect(connection: sa.Connection) -> sa.Table:
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            known = sa.MetaData()
            return sa.Table(data_type.table, known, autoload_with=connection, resolve_fks=False)

    written = set(TABLES[data_type].c.keys()) - {"id", "crawl_config_id"}
    limits = {}
    for column in console.read(reflect, Access.SCAN).c:
        if (name := column.name.lower()) in written:
            limits[name] = _limit(console, data_type, column)
        elif name != "id" and not column.nullable and column.server_default is None:
            raise SyncError(
                f"{data_type.table}.{name} is NOT NULL with no default, and an import has no"
                " value for it. Give the column a default, or add the rows in the console."
            )
    return limits


def not_deleted(console: Console, data_type: DataType) -> sa.ColumnElement[bool]:
    """For a query of this table alone."""
    soft = "deleted_at" in require_table(console, data_type)
    return sa.column("deleted_at").is_(None) if soft else sa.true()


def _referred(
    console: Console, data_type: DataType, column: sa.Column[Any]
) -> tuple[str | None, Container[int]]:
    """Only a declared key binds `mall_id`: the embedded database lists no malls."""

    def ids(query: Query) -> set[int]:
        return console.read(lambda connection: set(connection.scalars(query)), Access.SCAN)

    if (parent := data_type.parent) and column.name.lower() == data_type.parent_column:
        return parent.table, ids(sa.select(TABLES[parent].c.id).where(not_deleted(console, parent)))
    for key in column.foreign_keys if isinstance(column.type, sa.Integer) else ():
        *schema, table, name = key.target_fullname.split(".")
        # We may have no right to read that table. The key itself then refuses a wrong id.
        with contextlib.suppress(SyncError):
            source = sa.table(table, sa.column(name), schema=".".join(schema) or None)
            return table, ids(sa.select(source))
    return None, ()


def _limit(console: Console, data_type: DataType, column: sa.Column[Any]) -> ColumnLimit:
    refers_to, known_ids = _referred(console, data_type, column)
    bits = console.flavour.integer_bits(column.type)
    lowest = 0 if getattr(column.type, "unsigned", False) else -(2 ** (bits - 1))
    keys: list[sa.Index | sa.UniqueConstraint] = [
        *(index for index in column.table.indexes if index.unique),
        *(rule for rule in column.table.constraints if isinstance(rule, sa.UniqueConstraint)),
    ]
    return ColumnLimit(
        sql_type=column.type,
        nullable=bool(column.nullable),
        has_default=column.server_default is not None,
        unique=any(key.columns.keys() == [column.name] for key in keys),
        width=min(getattr(column.type, "length", None) or _LONGEST_TEXT, _LONGEST_TEXT),
        choices=getattr(column.type, "enums", None),
        integers=range(lowest, min(lowest + 2**bits, 2**63)),
        refers_to=refers_to,
        known_ids=known_ids,
    )
