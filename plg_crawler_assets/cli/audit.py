"""`audit`: whether PLG holds what the ledger says."""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import AnyType, AsJson, chosen_types, open_console
from plg_crawler_assets.cli.output import progress, say, say_json, say_table, warn
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import SettingError

if TYPE_CHECKING:
    from plg_crawler_assets.operations.audit import AuditResult


def audit(
    data_type: AnyType = None,
    repair: Annotated[bool, typer.Option("--repair", help="Put right what is found.")] = False,
    allow_mass_change: Annotated[
        bool,
        typer.Option("--allow-mass-change", help="Believe PLG's list, however much it lacks."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compare PLG's configs with the ledger. Exits 1 if any drift is left."""
    from plg_crawler_assets.operations import audit as auditing
    from plg_crawler_assets.plg_api.client import PlgClient

    try:
        data_types = chosen_types(data_type)
        with open_console() as console:
            result = auditing.audit(
                console,
                PlgClient(console.settings),
                data_types,
                repair=repair,
                allow_mass_change=allow_mass_change,
                progress=partial(progress, unit="configs", sized=False),
            )
    except (SyncError, SettingError) as error:
        if as_json:
            say_json({"problems": [str(error)]})  # and no counts, since none was checked
        raise
    (_say_json if as_json else _say_words)(result)
    for problem in result.problems:
        warn(f"error: {problem}")
    if result.problems:
        raise typer.Exit(1)


def _say_json(result: "AuditResult") -> None:
    from plg_crawler_assets.operations.audit import totals_of

    by_type = [{"data_type": each.data_type.name, **totals_of([each])} for each in result.reports]
    examples = list(map(asdict, result.examples))
    say_json(
        {**result.totals, "data_types": by_type, "examples": examples, "problems": result.problems}
    )


def _say_words(result: "AuditResult") -> None:
    from plg_crawler_assets.operations.audit import EXAMPLE_COLUMNS, example_cells, summarise_audit

    for report in result.reports:
        say(summarise_audit(report))
    if result.examples:
        say()
        say_table(EXAMPLE_COLUMNS, map(example_cells, result.examples))
