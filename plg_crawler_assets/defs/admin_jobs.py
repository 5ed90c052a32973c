"""The jobs that change something: `retry`, `resolve`, `pause` and `resume`."""

from collections.abc import Sequence
from enum import Enum

import dagster as dg
from pydantic import Field

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.defs import notices
from plg_crawler_assets.defs.checks import evaluate
from plg_crawler_assets.defs.jobs import Answer, AnyType, OneType, OperatorJob
from plg_crawler_assets.defs.metadata import table
from plg_crawler_assets.defs.names import HEALTH, Names
from plg_crawler_assets.defs.resources import open_console, plg_resource
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import UsageError
from plg_crawler_assets.operations import actions
from plg_crawler_assets.operations.resolve import list_parked, resolve_parked

_LISTED_ROWS = 1000


class Only(Enum):
    errors = "errors"  # Dagster's config takes the names
    crawls = "crawls"


class RetryConfig(AnyType):
    row_ids: list[int] = Field([], description="Only these rows. They need a data_type.")
    reason: str | None = Field(None, description="Only where PLG's message contains this.")
    only: Only | None = Field(None, description="Only Error rows, or only failed crawls.")
    mall_id: int | None = Field(None, description="Only the rows of this mall.")
    limit: int | None = Field(None, ge=1, le=10**9, description="At most so many rows in all.")
    dry_run: bool = Field(False, description="Only count the rows.")


class Resolution(dg.Config):
    row_id: int
    config_id: int = Field(description="The config that PLG made for it.")


class ResolveConfig(OneType):
    found: list[Resolution] = Field([], description="Parked rows for which PLG made a config.")
    resend: list[int] = Field([], description="The ids of parked rows for which it made none.")


class PauseConfig(AnyType):
    note: str | None = Field(None, description="Why. The lineage page and `status` show it.")


def retry(context: dg.OpExecutionContext, names: Names, config: RetryConfig) -> Answer:
    """Send Error rows now, and have failed crawls tried again."""
    with open_console(context, names) as console:
        result = actions.retry(
            console,
            plg_resource(context, names).client(),
            config.types(console),
            row_ids=config.row_ids,
            reason=config.reason,
            only=config.only.value if config.only else None,
            mall_id=config.mall_id,
            limit=config.limit,
            dry_run=config.dry_run,
        )
        return _answer(result, names, console, () if config.dry_run else config.types(console))


def resolve(context: dg.OpExecutionContext, names: Names, config: ResolveConfig) -> Answer:
    """Say what PLG made of parked creates. With no rows given, list them."""
    with open_console(context, names) as console:
        given = {each.row_id: each.config_id for each in config.found} | dict.fromkeys(
            config.resend
        )
        if len(given) < len(config.found) + len(config.resend):
            raise UsageError("A row is given twice. Nothing was resolved.")
        if not given:
            parked = list_parked(console, config.type())
            listed = table(Example._fields, parked[:_LISTED_ROWS])
            return Answer(f"Parked rows: {len(parked):,}", {"parked": listed})
        plg = plg_resource(context, names).client()
        result = resolve_parked(console, plg, config.type(), given)
        return _answer(result, names, console, [config.type()])


def pause(context: dg.OpExecutionContext, names: Names, config: PauseConfig) -> Answer:
    """Stop syncing: schedules, sensors and commands all skip until `resume`."""
    with open_console(context, names) as console:
        result = actions.pause(console, config.types(console), config.note)
        return _pause_answer(result, names, console)


def resume(context: dg.OpExecutionContext, names: Names, config: AnyType) -> Answer:
    """Start syncing again."""
    with open_console(context, names) as console:
        result = actions.resume(console, config.types(console))
        return _pause_answer(result, names, console)


def _pause_answer(result: actions.ActionReport, names: Names, console: Console) -> Answer:
    """Puts the warning on the lineage page, or takes it off, without waiting for the checks."""
    notes = notices.pause_notes(console) or {"paused": "nothing"}
    observation = dg.AssetObservation(names.asset(HEALTH), metadata=notes)
    return Answer("; ".join(result.lines), checks=[notices.pause(names, console), observation])


def _answer(
    result: actions.ActionReport, names: Names, console: Console, recheck: Sequence[DataType]
) -> Answer:
    """The check that only warns is about identifiers, which no action changes."""
    checks = [
        evaluation
        for data_type in recheck
        for evaluation in evaluate(names, console, data_type, lambda _, check: not check.warns_only)
    ]
    checks += [notices.refusals(names, console, data_type) for data_type in recheck]
    return Answer("; ".join(result.lines), problem=" ".join(result.problems), checks=checks)


ADMIN_JOBS = (
    OperatorJob(retry, "retry_rows", RetryConfig),
    OperatorJob(resolve, "resolve_rows", ResolveConfig),
    OperatorJob(pause, "pause_syncing", PauseConfig),
    OperatorJob(resume, "resume_syncing", AnyType),
)
