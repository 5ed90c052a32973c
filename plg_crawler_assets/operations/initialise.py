"""`init`: create or migrate the ledger, and decide what becomes of configs that already exist."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from plg_crawler_assets.console_db import admin, readiness, setup
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.console_db.tables import require_file
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import count_of
from plg_crawler_assets.operations.table_review import Note, review_table


class StatusCount(NamedTuple):
    data_type: DataType
    sending_status: str
    with_config_id: int
    without_config_id: int


def initialise(
    console: Console,
    choice: Literal["adopt", "resend"] | None = None,
    *,
    create_console_tables: bool = False,
    show: Callable[[list[StatusCount]], None] = lambda counts: None,
    tell: Callable[[DataType, Note], None] = lambda data_type, note: None,
) -> bool:
    """Returns whether the ledger is new. `show` and `tell` are called before any refusal."""
    if create_console_tables:
        setup.create_console_tables(console)
    readiness.require_tables(console)
    version = readiness.ledger_version(console)
    readiness.refuse_newer(version)
    begun = readiness.begun_types(console) if version else set()

    counts = [
        StatusCount(data_type, console.codes.sending_name(status), with_id, without_id)
        for data_type in console.data_types
        for status, with_id, without_id in setup.count_by_status(console, data_type)
    ]
    show(counts)
    for data_type in console.data_types:
        for note in review_table(RowView(console, data_type, ledger=False)):
            tell(data_type, note)
    existing = sum(count.with_config_id for count in counts if count.data_type not in begun)
    if existing and choice is None:
        raise SyncError(
            f"{count_of(existing, 'row')} already {'has' if existing == 1 else 'have'} a config id."
            " Run `init --adopt` to trust that PLG holds the Sent rows' values, or `init --resend`"
            " to update them all."
        )
    setup.migrate_ledger(console)
    for data_type in console.data_types:
        if data_type not in begun:
            setup.begin_type(console, data_type, adopt=choice == "adopt")
        elif choice == "resend":
            admin.request_resend(console, data_type)
    return not begun


def missing_ddl(console: Console, warn: Callable[[str], None], *, with_console_tables: bool) -> str:
    """What `init` would run, for an administrator. It needs no access to the database."""
    try:
        require_file(console)
        version = readiness.ledger_version(console)
    except SyncError as error:
        version = None
        warn(f"This is the DDL for a new ledger, since no version could be read. {error}")
    readiness.refuse_newer(version)
    return setup.ddl(console, with_console_tables=with_console_tables, version=version)
