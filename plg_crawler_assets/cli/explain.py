"""`explain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import AsJson, open_console
from plg_crawler_assets.cli.terminal import say, say_json, say_table
from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.domain.time import clock_time

if TYPE_CHECKING:
    from plg_crawler_assets.operations.explain import Explanation


def register(app: typer.Typer) -> None:
    app.command()(explain)


def explain(
    data_type: Annotated[str, typer.Argument(metavar="T", help="The data type.")],
    row_id: Annotated[int | None, typer.Argument(metavar="[ID]", help="The row's id.")] = None,
    config_id: Annotated[int | None, typer.Option(help="Find the row by its config's id.")] = None,
    target: Annotated[
        str | None, typer.Option(help="Find rows by their input, category id or keyword.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say why a row is in the state that it is in."""
    from plg_crawler_assets.operations import explain as operation

    chosen = data_type_named(data_type)
    with open_console() as console:
        found = operation.explain(
            console, chosen, row_id=row_id, config_id=config_id, target=target
        )
    if as_json:
        say_json(found)
        return
    for at, each in enumerate(found):
        if at:
            say()
        _show_state(each)
        _show_past(each)


def _show_state(row: "Explanation") -> None:
    say(f"{row.data_type} {row.row_id}: {row.state}")
    facts = {
        "sending_status": row.sending_status,
        "crawl_status": row.crawl_status,
        "config id": row.config_id,
        "acknowledged": row.acknowledged_at and clock_time(row.acknowledged_at),
        "last error": row.last_error,
        "refusals in a row": row.refusals or None,
        "next attempt": row.next_attempt and clock_time(row.next_attempt),
    }
    for name, fact in facts.items():
        if fact is not None:
            say(f"  {name}: {fact}")
    if names := row.current or row.acknowledged:
        say()
        # Quoted, so that a trailing space shows.
        sides = [
            {k: repr(v) for k, v in (side or {}).items()}
            for side in (row.acknowledged, row.current)
        ]
        say_table(
            ("field", "PLG acknowledged", "the row now"),
            ([name, *(side.get(name) for side in sides)] for name in names),
        )


def _show_past(row: "Explanation") -> None:
    if row.failures:
        say()
        failures = ((clock_time(f.at), f.verdict, f.message) for f in row.failures)
        say_table(("crawl failed at", "verdict", "PLG said"), failures)
    if row.history:
        say()
        say_table(
            ("history", "event", "config id", "target", "why"),
            (
                (
                    clock_time(entry.at),
                    entry.event,
                    entry.config_id,
                    entry.values and repr(next(iter(entry.values.values()))),
                    entry.message or entry.reason,
                )
                for entry in row.history
            ),
        )
