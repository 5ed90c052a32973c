"""What the console's real columns accept, so that a row which would not fit is named first."""

import warnings
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.console_tables import TABLES
from plg_crawler_assets.console_db.flavours import Access
from plg_crawler_assets.console_db.readiness import require_table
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
    require_table(console, data_type)

    def read(connection: sa.Connection) -> Limits:
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            table = sa.Table(data_type.table, sa.MetaData(), autoload_with=connection)
        ours = {c.name.lower(): c for c in table.c if c.name.lower() in TABLES[data_type].c}
        for column in table.c:
            unfilled = column.name.lower() not in ours.keys() - {"crawl_config_id"}
            if unfilled and not column.nullable and column.server_default is None:
                raise SyncError(
                    f"{table.name}.{column.name} is NOT NULL with no default, and an import has no"
                    " value for it. Give the column a default, or add the rows in the console."
                )
        return {
            name: _limit(console, connection, column, _referred(console, data_type, column))
            for name, column in ours.items()
            if name not in ("id", "crawl_config_id")
        }

    if data_type.parent:
        require_table(console, data_type.parent)
    return console.read(read, Access.SCAN)


def not_deleted(console: Console, data_type: DataType) -> sa.ColumnElement[bool]:
    """For a query of this table alone."""
    soft = "deleted_at" in require_table(console, data_type)
    return sa.column("deleted_at").is_(None) if soft else sa.true()


def _referred(
    console: Console, data_type: DataType, column: sa.Column[Any]
) -> tuple[str, sa.Select[Any]] | None:
    """Only a declared key binds `mall_id`: the embedded database lists no malls."""
    if data_type.parent and column.name.lower() == data_type.parent_column:
        parent = TABLES[data_type.parent]
        return parent.name, sa.select(parent.c.id).where(not_deleted(console, data_type.parent))
    for key in column.foreign_keys:
        if isinstance(column.type, sa.Integer):
            return key.column.table.name, sa.select(key.column)
    return None


def _limit(
    console: Console,
    connection: sa.Connection,
    column: sa.Column[Any],
    referred: tuple[str, sa.Select[Any]] | None,
) -> ColumnLimit:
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
        refers_to=referred[0] if referred else None,
        known_ids=set(connection.scalars(referred[1])) if referred else (),
    )
