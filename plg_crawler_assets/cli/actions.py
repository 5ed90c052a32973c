"""`retry`, `resolve`, `pause` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from plg_crawler_assets.cli.options import AnyType, OneType, chosen_types, open_console
from plg_crawler_assets.cli.terminal import say, say_table, warn
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.errors import UsageError

if TYPE_CHECKING:
    from plg_crawler_assets.console_db.database import Console
    from plg_crawler_assets.operations.actions import Acted

RowIds = Annotated[
    list[int] | None, typer.Option("--id", metavar="ID", help="A row's id; may be repeated.")
]


def register(app: typer.Typer) -> None:
    for command in (retry, resolve, pause, resume):
        app.command()(command)


def retry(
    data_type: AnyType = None,
    row_ids: RowIds = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only where PLG's message contains this.")
    ] = None,
    only: Annotated[
        Literal["errors", "crawls"] | None,
        typer.Option(help="Only Error rows, or only failed crawls."),
    ] = None,
) -> None:
    """Send Error rows now, and have failed crawls tried again."""
    from plg_crawler_assets.operations import actions
    from plg_crawler_assets.plg_api.client import PlgClient

    data_types = chosen_types(data_type)
    with open_console() as console:
        plg = PlgClient(console.settings)
        _tell(
            actions.retry(console, plg, data_types, row_ids=row_ids or (), reason=reason, only=only)
        )


def resolve(
    data_type: OneType,
    row_ids: RowIds = None,
    config_id: Annotated[
        int | None, typer.Option(help="The config that PLG made for --id.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Columns row_id and config_id.")
    ] = None,
    resend: Annotated[
        bool,
        typer.Option(
            "--resend",
            help="PLG made none: create again those of --id, of empty --csv lines, or all.",
        ),
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the parked rows, to fill in for --csv."),
    ] = None,
) -> None:
    """List parked creates, or say what PLG made of them."""
    from plg_crawler_assets.operations import actions, parked_file
    from plg_crawler_assets.plg_api.client import PlgClient

    chosen, ids = data_type_named(data_type), row_ids or []
    if sum((config_id is not None, bool(csv) or resend, bool(export))) > 1:
        raise UsageError("Give one of --config-id, --export, and --csv or --resend.")
    if len(ids) != 1 if config_id is not None else ids and (csv or not resend):
        raise UsageError("Give one --id with --config-id, or any number with --resend.")
    with open_console() as console:
        if export:
            say(f"Wrote {parked_file.export_parked(console, chosen, export):,} rows to {export}.")
        elif csv or resend or ids:
            ids = ids or [row.row_id for row in actions.list_parked(console, chosen)]
            given = (
                parked_file.read_config_ids(csv, resend=resend)
                if csv
                else dict.fromkeys(ids, config_id)
            )
            _tell(actions.resolve(console, PlgClient(console.settings), chosen, given))
        else:
            _list_parked(console, chosen)


def _list_parked(console: "Console", data_type: DataType) -> None:
    from plg_crawler_assets.operations.actions import list_parked

    if parked := list_parked(console, data_type):
        rows = ((row.row_id, row.target, row.detail) for row in parked)
        say_table(("parked row", "target that was sent", "why"), rows)
    else:
        say(f"No {data_type} row is parked.")


def pause(
    data_type: AnyType = None,
    note: Annotated[str | None, typer.Option(help="Shown by `status`.")] = None,
) -> None:
    """Stop syncing: schedules, sensors and commands all skip until `resume`."""
    from plg_crawler_assets.operations import actions

    data_types = chosen_types(data_type)
    with open_console() as console:
        _tell(actions.pause(console, data_types, note))


def resume(data_type: AnyType = None) -> None:
    """Start syncing again."""
    from plg_crawler_assets.operations import actions

    data_types = chosen_types(data_type)
    with open_console() as console:
        _tell(actions.resume(console, data_types))


def _tell(acted: "Acted") -> None:
    for line in acted.lines:
        say(line)
    for problem in acted.problems:
        warn(f"error: {problem}")
    if acted.problems:
        raise typer.Exit(1)
