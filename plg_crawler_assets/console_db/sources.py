"""Looks at a console table as a whole, for the sensors and `status`."""

from dataclasses import dataclass

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.console_tables import TABLES
from plg_crawler_assets.console_db.flavours import Access
from plg_crawler_assets.console_db.readiness import require_table
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType


@dataclass(frozen=True)
class SourceSummary:
    rows: int
    active: int
    with_config: int
    version: str  # changes with the console's columns, not with the three that we write


def highest_id(console: Console, data_type: DataType) -> int | None:
    """One look at the key's index, so it can be asked every few seconds."""
    require_table(console, data_type)
    query = sa.select(sa.func.max(TABLES[data_type].c.id))
    highest: int | None = console.read(lambda connection: connection.scalar(query))
    return highest


def summarise_source(console: Console, data_type: DataType) -> SourceSummary:
    """Reads the whole table."""
    view = RowView(console, data_type, ledger=False)
    row, flavour = view.row.c, console.flavour
    names = ("id", *data_type.own_columns, "schedule_id", "schedule_priority", "status")
    content: sa.ColumnElement[str] = sa.literal("", sa.Text)
    for name in names:
        content = content.concat("|").concat(sa.func.coalesce(flavour.text(row[name]), ""))
    query = sa.select(
        sa.func.count(),
        sa.func.sum(view.current.active),
        sa.func.count(row.crawl_config_id),
        sa.func.sum(flavour.checksum(content)),
    ).where(~view.deleted)
    found = console.read(lambda connection: connection.execute(query).one(), Access.SCAN)
    rows, active, with_config, checksum = (int(value or 0) for value in found)
    return SourceSummary(rows, active, with_config, f"{rows}-{checksum % 2**64:x}")
