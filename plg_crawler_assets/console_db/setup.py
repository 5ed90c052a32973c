"""What `init` does to the database: creating tables, and taking over the configs that exist."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import sqlalchemy as sa
from alembic import command

from plg_crawler_assets.console_db import schema
from plg_crawler_assets.console_db.backends import Access, Expression, Row
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.id_changes import keep_shared_configs
from plg_crawler_assets.console_db.rules import RowView, flag, labelled, number
from plg_crawler_assets.console_db.schema import malls
from plg_crawler_assets.console_db.tables import reflect, require_table
from plg_crawler_assets.databases import alembic_config
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError

_MIGRATIONS = Path(__file__).with_name("migrations")


def _tables_with_defaults(console: Console) -> sa.MetaData:
    """So that a row inserted with only its target is new and active, in this console's codes."""
    codes, metadata = console.codes, sa.MetaData()
    defaults = {
        "sending_status": codes.sending.not_sent,
        "crawl_status": codes.crawl.new,
        "status": codes.active[0],
    }
    own = [] if console.map.listed else [malls]
    needed = (each for data_type in console.data_types for each in (data_type.parent, data_type))
    for table in (*own, *map(console.table, dict.fromkeys(filter(None, needed)))):
        for column in table.to_metadata(metadata).columns:
            if column.key in defaults:
                column.server_default = sa.DefaultClause(sa.text(str(defaults[column.key])))
    return metadata


def create_console_tables(console: Console) -> None:
    """Those that are missing; a table that exists is left as it is."""
    if console.file and not console.file.exists():
        try:
            console.file.parent.mkdir(parents=True, exist_ok=True)
            # Only for a file of our own making: readers then never block the writer.
            with console.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except (OSError, sa.exc.OperationalError):
            raise SyncError(
                f"Cannot create {console.file}. Check PLG_HOME and GB_CONSOLE_URL."
            ) from None
    for data_type in console.data_types:
        if reflect(console, data_type) is not None:
            require_table(console, data_type)
    console.write(_tables_with_defaults(console).create_all)


def migrate_ledger(console: Console) -> None:
    def migrate(connection: sa.Connection) -> None:
        command.upgrade(alembic_config(_MIGRATIONS, connection=connection), "head")

    console.write(migrate, Access.SCAN)


def ddl(console: Console, *, with_console_tables: bool, version: str | None = None) -> str:
    """The steps that a ledger of this version lacks; with none, every step."""
    dialect = console.engine.dialect
    tables = _tables_with_defaults(console).sorted_tables if with_console_tables else []
    creates = (sa.schema.CreateTable(table, if_not_exists=True) for table in tables)
    theirs = "".join(f"{str(create.compile(dialect=dialect)).strip()};\n\n" for create in creates)
    if version == schema.REVISION:
        return theirs + "-- The ledger is up to date.\n"
    ours = io.StringIO()
    config = alembic_config(_MIGRATIONS, dialect_name=dialect.name, output_buffer=ours)
    command.upgrade(config, f"{version}:head" if version else "head", sql=True)
    return theirs + ours.getvalue()


def count_by_status(console: Console, data_type: DataType) -> Sequence[Row]:
    """(sending_status, the rows with a config id, those without)."""
    view = RowView(console, data_type, ledger=False)
    with_id = sa.func.count(view.row.c.crawl_config_id)
    query = sa.select(view.sending, with_id, sa.func.count() - with_id)
    query = query.group_by(view.row.c.sending_status).order_by(view.sending)
    return console.all(query, Access.SCAN)


def begin_type(console: Console, data_type: DataType, *, adopt: bool) -> None:
    """Give each row that has a config its entry, and open the type for passes, all at once."""
    view = RowView(console, data_type)
    row = view.row.c
    has_target = view.owner.c.id.is_not(None)
    trusted = has_target & (view.sending == view.codes.sending.sent) if adopt else sa.false()

    def where(condition: Expression, prefix: str) -> dict[str, Expression]:
        values = view.current.named(prefix).items()
        return {name: sa.case((condition, value)) for name, value in values}

    def work(connection: sa.Connection) -> None:
        now, contested = console.now(connection), view.contested(connection)
        columns = {
            "row_id": view.row_id,
            "config_id": view.row_config_id,
            "acked_at": sa.case((trusted, number(now))),
            "asked": 1 - flag(trusted),
            **where(trusted, "acked_"),
            **where(has_target, "tried_"),
        }
        rows = view.rows(*labelled(**columns)).where(
            row.crawl_config_id.is_not(None), view.uncontested(contested)
        )
        entries = schema.ENTRIES[data_type]
        taken = connection.execute(console.backend.upsert(entries, rows, overwrite=False)).rowcount
        keep_shared_configs(connection, view, contested)
        begun = {
            "data_type": data_type.code,
            "adopted_at": now if taken or contested.held else None,
        }
        connection.execute(sa.insert(schema.types).values(begun))
        keys = [{"data_type": data_type.code, "operation": int(each)} for each in Operation]
        connection.execute(sa.insert(schema.leases), keys)
        connection.execute(sa.insert(schema.progress), keys)

    console.write(work, Access.SCAN)


NewRows = Mapping[DataType, Sequence[Mapping[str, object]]]


def insert_rows(console: Console, mall_id: int, rows: NewRows) -> None:
    """All or none, with their mall. The rows of one type must name the same columns.

    Only for tables of our own making, whose defaults make a row new and active.
    """

    def insert(connection: sa.Connection) -> None:
        if connection.scalar(sa.select(malls.c.id).where(malls.c.id == mall_id)) is None:
            connection.execute(sa.insert(malls).values(id=mall_id))
        for data_type, of_type in rows.items():
            connection.execute(sa.insert(console.table(data_type)), of_type)

    console.write(insert)
