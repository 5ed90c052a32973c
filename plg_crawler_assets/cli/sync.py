"""`sync`, and the two commands that existing crontabs call."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from plg_crawler_assets.cli.options import AnyType, OneType, chosen_types, open_console
from plg_crawler_assets.cli.output import progress, say, warn
from plg_crawler_assets.contract import MAX_BATCH
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation


def sync(
    data_type: AnyType = None,
    max_rows: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Send at most N rows in all.")
    ] = None,
    allow_mass_change: Annotated[
        bool,
        typer.Option("--allow-mass-change", help="Pause or forget over 20% of a type's configs."),
    ] = False,
) -> None:
    """Create configs, update them, then pull failed crawls."""
    _run(chosen_types(data_type), list(Operation), None, max_rows, allow_mass_change)


def send_configs(
    mode: Annotated[
        Literal["create", "update"], typer.Option(case_sensitive=False, help="Which pass to run.")
    ],
    data_type: OneType,
    limit: Annotated[int, typer.Option(min=1, max=MAX_BATCH, help="The batch size.")] = 100,
) -> None:
    """Run one type's create pass or update pass."""
    _run(chosen_types(data_type), [Operation[mode.upper()]], limit)


def sync_failed_crawls(
    data_type: OneType,
    limit: Annotated[int, typer.Option(min=1, help="The page size.")] = 100,
) -> None:
    """Pull one type's failed crawls, and mark their rows."""
    _run(chosen_types(data_type), [Operation.PULL], limit)


def _run(
    data_types: Sequence[DataType],
    operations: Sequence[Operation],
    limit: int | None,
    max_rows: int | None = None,
    allow_mass_change: bool = False,
) -> None:
    from plg_crawler_assets.domain.models import SendOptions
    from plg_crawler_assets.operations.sync import run_passes

    options = SendOptions(batch_size=limit, max_rows=max_rows, allow_mass_change=allow_mass_change)
    first_with: dict[str, str] = {}  # each problem, and the first pass that had it
    with open_console() as console:
        for done in run_passes(console, data_types, operations, options, progress):
            for line in done.lines:
                say(line)
            if done.problem:
                first = first_with.setdefault(done.problem, done.label)
                cause = done.problem if first == done.label else f"the same as {first}"
                warn(f"error: {done.label}: {cause}")
    if first_with:
        raise typer.Exit(1)
