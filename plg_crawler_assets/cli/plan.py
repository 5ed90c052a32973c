"""`plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import AnyType, AsJson, chosen_types, open_console
from plg_crawler_assets.cli.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from plg_crawler_assets.operations.plan import Change


def register(app: typer.Typer) -> None:
    app.command()(plan)


def plan(
    data_type: AnyType = None,
    limit: Annotated[int, typer.Option(min=0, max=10**6, help="Rows to list for each pass.")] = 20,
    show_request: Annotated[
        bool, typer.Option("--show-request", help="Print the first request, less its token.")
    ] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Export every row.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the next passes would send. Writes nothing, and works before `init`."""
    from plg_crawler_assets.operations.plan import Plan

    data_types = chosen_types(data_type)
    with open_console() as console:
        planned = Plan(console, data_types)
        counts, changes, notes = (
            planned.counts(),
            planned.first_changes(limit),
            list(planned.notes()),
        )
        request = planned.first_request() if show_request else None
        if csv:
            notes.append(f"Wrote {planned.export(csv):,} rows to {csv}.")
    if as_json:
        say_json({"counts": counts, "changes": changes, "notes": notes, "request": request})
        return
    _show(counts, changes)
    for note in notes:
        say(note)
    if request:
        say()
        say_json(request)


def _show(counts: list[dict[str, object]], changes: "list[Change]") -> None:
    if not counts:
        say("Nothing to send.")
        return
    say_table(("data type", "action", "rows", "why"), (list(each.values()) for each in counts))
    if changes:
        say()
        say_table(
            ("data type", "action", "row", "config id", "target", "changes"),
            (
                (
                    c.data_type,
                    c.action,
                    c.row_id,
                    c.config_id,
                    c.target,
                    c.changed_in_words or c.reason,
                )
                for c in changes
            ),
        )
