"""`status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import AnyType, AsJson, chosen_types, open_console
from plg_crawler_assets.cli.terminal import say, say_json, say_table
from plg_crawler_assets.domain.time import clock_time, span

if TYPE_CHECKING:
    from plg_crawler_assets.operations.status import TypeStatus

_HEADER = (
    *("data type", "rows", "sending_status", "crawl_status"),
    *("to create", "to update", "oldest", "parked", "last complete pull"),
)


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(
    data_type: AnyType = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Compare every row, however large the table.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show where each data type stands."""
    from plg_crawler_assets.operations.status import read_status

    data_types = chosen_types(data_type)
    with open_console() as console:
        statuses = read_status(console, data_types, exact=exact)
    if as_json:
        say_json({each.data_type: each for each in statuses})
    else:
        show_status(statuses)


def show_status(statuses: "list[TypeStatus]") -> None:
    say_table(_HEADER, map(_cells, statuses))
    for each in statuses:
        if each.paused_since:
            note = f" ({each.pause_note})" if each.pause_note else ""
            say(f"{each.data_type}: paused since {clock_time(each.paused_since)}{note}")
        for operation, holder in each.leases.items():
            say(f"{each.data_type} {operation}: under way on {holder}")
        if not each.exact:
            say(f"{each.data_type}: edits to Sent rows since the last pass count only with --exact")


def _cells(each: "TypeStatus") -> list[str | None]:
    def counts(by_name: dict[str, int]) -> str | None:
        return ", ".join(f"{rows:,} {name}" for name, rows in sorted(by_name.items())) or None

    return [
        each.data_type,
        f"{each.rows:,}",
        counts(each.sending_status),
        counts(each.crawl_status),
        f"{each.pending_create:,}",
        f"{each.pending_update:,}",
        None if each.oldest_pending_seconds is None else span(each.oldest_pending_seconds),
        f"{each.parked:,}",
        clock_time(each.last_complete_pull) if each.last_complete_pull else "never",
    ]
