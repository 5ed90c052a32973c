"""`init`."""

from typing import Annotated

import typer

from plg_crawler_assets.cli.options import open_console
from plg_crawler_assets.cli.terminal import say, say_table
from plg_crawler_assets.domain.errors import UsageError


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Trust that PLG holds the Sent rows' values.")
    ] = False,
    resend: Annotated[
        bool, typer.Option("--resend", help="Update every config at the next pass.")
    ] = False,
    sql: Annotated[bool, typer.Option("--sql", help="Print the DDL and run nothing.")] = False,
    create_console_tables: Annotated[
        bool, typer.Option("--create-console-tables", help="Also create the four wishlist tables.")
    ] = False,
) -> None:
    """Create the ledger, or migrate it after an upgrade."""
    from plg_crawler_assets.console_db.setup import ddl
    from plg_crawler_assets.operations.initialise import StatusCount, initialise

    def show(counts: list[StatusCount]) -> None:
        if counts:
            say_table(("data type", "sending_status", "with a config id", "without"), counts)

    if adopt and resend:
        raise UsageError("Give --adopt or --resend, not both.")
    with open_console() as console:
        create_console_tables |= console.settings.gb_console_url is None
        if sql:
            print(ddl(console, with_console_tables=create_console_tables), end="")
            return
        is_new = initialise(
            console,
            "adopt" if adopt else "resend" if resend else None,
            create_console_tables=create_console_tables,
            show=show,
        )
        say(f"The ledger in {console.address} is {'ready' if is_new else 'up to date'}.")
    if resend:
        say("The next update pass sends every config again.")
    elif adopt and not is_new:
        say("--adopt changes nothing on a ledger that exists.")
