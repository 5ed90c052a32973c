"""Whole rows of the console's tables: adding some, and looking at the newest."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.console_tables import TABLES, malls
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.reports import PREVIEW_ROWS

NewRows = Mapping[DataType, Sequence[Mapping[str, object]]]


def insert_rows(console: Console, rows: NewRows) -> None:
    """All or none, as new and active. The rows of one type must name the same columns."""
    codes = console.codes
    fresh = {
        "sending_status": codes.sending.not_sent,
        "crawl_status": codes.crawl.new,
        "status": codes.active[0],
    }

    def insert(connection: sa.Connection) -> None:
        for data_type, of_type in rows.items():
            if of_type:
                connection.execute(sa.insert(TABLES[data_type]), [{**fresh, **r} for r in of_type])

    console.write(insert)


def add_mall(console: Console, mall_id: int) -> None:
    """Only for tables of our own making: a real console's malls have columns that we don't know."""

    def add(connection: sa.Connection) -> None:
        if connection.scalar(sa.select(malls.c.id).where(malls.c.id == mall_id)) is None:
            connection.execute(sa.insert(malls).values(id=mall_id))

    console.write(add)


def newest_rows(console: Console, data_type: DataType) -> list[Sequence[object]]:
    """In the columns of `column_types`."""
    table = TABLES[data_type]
    query = sa.select(table).order_by(table.c.id.desc()).limit(PREVIEW_ROWS)
    return console.read(lambda connection: list(connection.execute(query)))
