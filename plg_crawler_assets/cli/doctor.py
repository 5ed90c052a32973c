"""`doctor` and `check-dialect`."""

from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import AsJson
from plg_crawler_assets.cli.terminal import say, say_json
from plg_crawler_assets.settings import SettingError, Settings

if TYPE_CHECKING:
    from plg_crawler_assets.operations.doctor import Diagnosis


def register(app: typer.Typer) -> None:
    app.command()(doctor)
    app.command()(check_dialect)


def doctor(as_json: AsJson = False) -> None:
    """Check the database, the ledger, PLG and the rows. Exits 1 if something blocks syncing."""
    from plg_crawler_assets.operations.doctor import Diagnosis, diagnose

    try:
        found = diagnose(Settings.load())
    except SettingError as error:
        found = [Diagnosis("settings", "blocks", str(error))]
    _conclude(found, as_json)


def check_dialect(
    live_mall_id: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Also create and update paused configs in this mall of PLG."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check that PLG_DIALECT does what the pipeline relies on."""
    from plg_crawler_assets.operations.dialect_check import check_live, check_offline

    settings = Settings.load()
    found = check_offline(settings)
    if live_mall_id is not None and all(each.level == "ok" for each in found):
        found += check_live(settings, live_mall_id)
    _conclude(found, as_json)


def _conclude(found: "list[Diagnosis]", as_json: bool) -> None:
    if as_json:
        say_json(found)
    else:
        for each in found:
            say(f"{each.level:<8} {each.subject}: {each.message}")
    if any(each.level == "blocks" for each in found):
        raise typer.Exit(1)
