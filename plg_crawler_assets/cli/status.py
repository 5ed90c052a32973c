"""`status`."""

from typing import TYPE_CHECKING

import typer

from plg_crawler_assets.cli.options import AnyType, AsJson, chosen_types, open_console
from plg_crawler_assets.cli.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from plg_crawler_assets.operations.status import TypeStatus


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(data_type: AnyType = None, as_json: AsJson = False) -> None:
    """Show where each data type stands."""
    from plg_crawler_assets.operations.status import read_status

    data_types = chosen_types(data_type)
    with open_console() as console:
        statuses = read_status(console, data_types)
    if as_json:
        say_json({each.data_type: each for each in statuses})
    else:
        show_status(statuses)


def show_status(statuses: "list[TypeStatus]") -> None:
    def counts(by_name: dict[str, int]) -> str | None:
        return ", ".join(f"{rows:,} {name}" for name, rows in sorted(by_name.items())) or None

    say_table(
        ("data type", "rows", "sending_status", "crawl_status", "to create", "to update", "pulled"),
        (
            (
                each.data_type,
                f"{each.rows:,}",
                counts(each.sending_status),
                counts(each.crawl_status),
                f"{each.pending_create:,}",
                f"{each.pending_update:,}",
                f"{pull:%Y-%m-%d %H:%M} UTC" if (pull := each.last_complete_pull) else "never",
            )
            for each in statuses
        ),
    )
    for each in statuses:
        for operation, holder in each.leases.items():
            say(f"{each.data_type} {operation}: under way on {holder}")
