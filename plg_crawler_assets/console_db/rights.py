"""Whether our database user may make the writes that syncing needs."""

from collections.abc import Iterator
from functools import partial

import sqlalchemy as sa

from plg_crawler_assets.console_db import ledger_tables
from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.console_tables import TABLES
from plg_crawler_assets.domain.errors import SyncError

WRITTEN_COLUMNS = ("sending_status", "crawl_status", "crawl_config_id")


def _trials(ledger: bool) -> Iterator[tuple[str, sa.Executable]]:
    """Statements that match no row: a database checks rights before it looks."""
    for table in TABLES.values():
        unchanged = {name: table.c[name] for name in WRITTEN_COLUMNS}
        right = f"UPDATE ({', '.join(WRITTEN_COLUMNS)}) on {table.name}"
        yield right, sa.update(table).where(sa.false()).values(unchanged)
    for table in ledger_tables.metadata.sorted_tables if ledger else ():
        last = list(table.columns)[-1]
        nothing = table.select().where(sa.false())
        yield f"INSERT on {table.name}", sa.insert(table).from_select(list(table.c), nothing)
        yield f"UPDATE on {table.name}", sa.update(table).where(sa.false()).values({last: last})
        yield f"DELETE on {table.name}", sa.delete(table).where(sa.false())


def missing_rights(console: Console, *, ledger: bool) -> dict[str, str]:
    """Each with the database's own words, which tell a read-only replica from a missing grant."""
    missing = {}
    for right, statement in _trials(ledger):
        try:
            console.write(partial(_attempt, statement))
        except SyncError as error:
            missing[right] = str(error)
    return missing


def _attempt(statement: sa.Executable, connection: sa.Connection) -> None:
    connection.execute(statement)
    connection.rollback()  # a statement's trigger may have written something
