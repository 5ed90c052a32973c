"""Whether the database has the tables, the ledger and the grants that a command needs."""

from collections.abc import Iterable, Iterator
from functools import partial

import sqlalchemy as sa

from plg_crawler_assets.console_db import schema
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.schema import REVISION, VERSION_TABLE, WRITTEN_COLUMNS
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType
from plg_crawler_assets.domain.errors import SyncError


def require_ready(console: Console, data_types: Iterable[DataType] | None = None) -> None:
    """The console's tables for these types are there, and the ledger is current."""
    require_tables(console, data_types)
    version = ledger_version(console)
    refuse_newer(version)
    if version not in (None, REVISION):
        raise SyncError(f"The ledger (version {version}) is out of date: run `plg-crawler init`.")
    if version is None or not begun_types(console).issuperset(console.data_types):
        raise SyncError(f"{console.address} has no ledger yet: run `plg-crawler init`.")


def require_tables(console: Console, data_types: Iterable[DataType] | None = None) -> None:
    for data_type in console.data_types if data_types is None else data_types:
        for needed in filter(None, (data_type, data_type.parent)):
            require_table(console, needed)


def require_table(console: Console, data_type: DataType) -> frozenset[str]:
    """The columns of the type's table, which has at least those that we need."""
    if data_type.table not in console.columns:
        require_file(console)
        found = console.read(lambda connection: _columns_of(connection, data_type.table))
        if found is None:
            raise SyncError(
                f"{console.address} has no table {data_type.table}. Check GB_CONSOLE_URL, or for"
                " a new database run `plg-crawler init --create-console-tables`."
            )
        if lacking := [name for name in console.table(data_type).c.keys() if name not in found]:  # noqa: SIM118
            raise SyncError(
                f"The table {data_type.table} has no column {', '.join(lacking)}."
                " Check that GB_CONSOLE_URL names the console's database."
            )
        console.columns[data_type.table] = found
    return console.columns[data_type.table]


def require_file(console: Console) -> None:
    """Connecting would create an empty SQLite database where the path is a slip."""
    if console.file is None or console.file.is_file():
        return
    if console.settings.gb_console_url is None:
        raise SyncError(
            "There is no database yet. Set GB_CONSOLE_URL and run `plg-crawler init` (without the"
            " setting, it makes a local one), or try `plg-crawler demo`."
        )
    raise SyncError(
        f"There is no database file {console.file}. Check GB_CONSOLE_URL, or make it with"
        " `plg-crawler init --create-console-tables`."
    )


def _columns_of(connection: sa.Connection, table: str) -> frozenset[str] | None:
    if not sa.inspect(connection).has_table(table):
        return None
    nothing = sa.select(sa.text("*")).select_from(sa.table(table)).where(sa.false())
    with connection.execute(nothing) as result:
        return frozenset(name.lower() for name in result.keys())  # noqa: SIM118


def ledger_version(console: Console) -> str | None:
    def read(connection: sa.Connection) -> str | None:
        if not sa.inspect(connection).has_table(VERSION_TABLE):
            return None
        version = sa.table(VERSION_TABLE, sa.column("version_num"))
        return connection.execute(sa.select(version)).scalar()

    return console.read(read)


def refuse_newer(version: str | None) -> None:
    """Revisions are four digits, counting up."""
    if version is not None and version > REVISION:
        raise SyncError(
            f"The ledger (version {version}) is newer than this program knows ({REVISION}):"
            " upgrade the plg-crawler-assets package."
        )


def begun_types(console: Console) -> set[DataType]:
    """The types whose cut-over `init` has finished."""
    query = sa.select(schema.types.c.data_type)
    codes = {code for (code,) in console.all(query)}
    return {data_type for data_type in DATA_TYPES if data_type.code in codes}


def _empty_writes(console: Console, ledger: bool) -> Iterator[tuple[str, sa.Executable]]:
    """Statements that match no row: a database checks rights before it looks."""
    for table in map(console.table, console.data_types):
        unchanged = {name: table.c[name] for name in WRITTEN_COLUMNS}
        right = f"UPDATE ({', '.join(WRITTEN_COLUMNS)}) on {table.name}"
        yield right, sa.update(table).where(sa.false()).values(unchanged)
    for table in schema.ledger_metadata.sorted_tables if ledger else ():
        last = list(table.columns)[-1]
        nothing = table.select().where(sa.false())
        yield f"INSERT on {table.name}", sa.insert(table).from_select(list(table.c), nothing)
        yield f"UPDATE on {table.name}", sa.update(table).where(sa.false()).values({last: last})
        yield f"DELETE on {table.name}", sa.delete(table).where(sa.false())


def missing_rights(console: Console, *, ledger: bool) -> dict[str, str]:
    """Each with the database's own words, which tell a read-only replica from a missing grant."""
    missing = {}
    for right, statement in _empty_writes(console, ledger):
        try:
            console.write(partial(_attempt, statement))
        except SyncError as error:
            missing[right] = str(error)
    return missing


def _attempt(statement: sa.Executable, connection: sa.Connection) -> None:
    connection.execute(statement)
    connection.rollback()  # a statement's trigger may have written something
