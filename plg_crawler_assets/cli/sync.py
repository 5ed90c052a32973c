"""`sync`, and the two commands that existing crontabs call."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from plg_crawler_assets.cli.options import AnyType, AsJson, OneType, chosen_types
from plg_crawler_assets.cli.output import log_event, progress, say, say_json, warn
from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.domain.models import SendOptions
from plg_crawler_assets.settings import MAX_BATCH, SettingError, Settings

if TYPE_CHECKING:
    from plg_crawler_assets.operations.sync import PassSummary


def sync(
    data_type: AnyType = None,
    max_rows: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Send at most N rows in all.")
    ] = None,
    allow_mass_change: Annotated[
        bool,
        typer.Option("--allow-mass-change", help="Pause or forget over 20% of a type's configs."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Create configs, update them, then pull failed crawls."""
    options = SendOptions(max_rows=max_rows, allow_mass_change=allow_mass_change)
    _run(data_type, list(Operation), options, as_json)


def send_configs(
    mode: Annotated[
        Literal["create", "update"], typer.Option(case_sensitive=False, help="Which pass to run.")
    ],
    data_type: OneType,
    limit: Annotated[int, typer.Option(min=1, max=MAX_BATCH, help="The batch size.")] = 100,
) -> None:
    """Run one type's create pass or update pass."""
    _run(data_type, [Operation[mode.upper()]], SendOptions(batch_size=limit))


def sync_failed_crawls(
    data_type: OneType,
    limit: Annotated[int, typer.Option(min=1, help="The page size.")] = 100,
) -> None:
    """Pull one type's failed crawls, and mark their rows."""
    _run(data_type, [Operation.PULL], SendOptions(batch_size=limit))


def _run(
    data_type: str | None,
    operations: Sequence[Operation],
    options: SendOptions,
    as_json: bool = False,
) -> None:
    from plg_crawler_assets.console_db.database import Console
    from plg_crawler_assets.operations.sync import run_passes

    passes: list[PassSummary] = []
    try:
        settings = Settings.load()
        with _alerting(settings, data_type, passes), Console(settings) as console:
            data_types = chosen_types(data_type)
            for done in run_passes(console, data_types, operations, options, progress):
                passes.append(done)
                _show(done, passes, quietly=as_json)
    except (SyncError, SettingError) as error:
        if as_json:
            say_json({"ok": False, "problem": str(error), "passes": passes})
        raise
    ok = not any(done.problem for done in passes)
    if as_json:
        say_json({"ok": ok, "problem": None, "passes": passes})
    if not ok:
        raise typer.Exit(1)


def _show(done: "PassSummary", so_far: "list[PassSummary]", *, quietly: bool) -> None:
    if done.summary and not quietly:
        say(f"{done.label}: {done.summary}")
        for refusal in done.refusals:
            say(f"  row {refusal['row_id']}: {refusal['message']}")
    if done.problem:
        first = next(each for each in so_far if each.problem == done.problem)
        cause = done.problem if first is done else f"the same as {first.label}"
        warn(f"error: {done.label}: {cause}", **vars(done))
    else:
        log_event(f"{done.label}: {done.summary}", **vars(done))


@contextlib.contextmanager
def _alerting(
    settings: Settings, data_type: str | None, passes: "list[PassSummary]"
) -> Iterator[None]:
    """Alerts on the passes once they have all run, so that no target can hold one up."""
    if not (settings.plg_alert_urls or settings.plg_slack_webhook_url):
        yield
        return
    from plg_crawler_assets.alerts.commands import tell_of_passes
    from plg_crawler_assets.alerts.targets import alert_targets
    from plg_crawler_assets.operations.price_alerts import note_prices

    targets = alert_targets(settings)
    # One type's table may keep its passes from starting, which another type's must not call over.
    subject = "syncing" if data_type is None else f"syncing {data_type_named(data_type)}"

    def tell(problem: str | None) -> None:
        ran = {done.label: done.problem for done in passes if done.result != "skipped"}
        started = dict.fromkeys(f"syncing {done.data_type}" for done in passes)
        prices = partial(note_prices, settings=settings)
        for trouble in tell_of_passes(
            settings, targets, {**started, subject: problem, **ran}, prices
        ):
            warn(trouble)

    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        # Only the errors that we word ourselves are known to hold no secret.
        is_ours = isinstance(error, SyncError | SettingError)
        tell(str(error) if is_ours else f"{type(error).__name__}; see the command's output.")
        raise
    tell(None)
