"""The figures behind `status`."""

from datetime import datetime

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.flavours import Access
from plg_crawler_assets.console_db.leases import of
from plg_crawler_assets.console_db.ledger_tables import progress
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.reasons import Operation
from plg_crawler_assets.domain.timing import from_stamp


def count_by_state(view: RowView) -> list[tuple[int | None, int | None, int]]:
    """(sending_status, crawl_status, how many rows), without the deleted."""
    states = (view.row.c.sending_status, view.row.c.crawl_status)
    query = sa.select(*states, sa.func.count()).where(~view.deleted).group_by(*states)
    found = view.console.read(lambda connection: connection.execute(query).all(), Access.SCAN)
    return [(sending, crawl, rows) for sending, crawl, rows in found]


def last_complete_pull(console: Console, data_type: DataType) -> datetime | None:
    query = sa.select(progress.c.pulled_until).where(of(progress, data_type, Operation.PULL))
    stamp = console.read(lambda connection: connection.scalar(query))
    return None if stamp is None else from_stamp(stamp)
