"""A job and a schedule for each line of work, with one run a data type."""

import time
from typing import TYPE_CHECKING, TypeAlias

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.defs.cadence import Cadence
from plg_crawler_assets.defs.failures import line_failure
from plg_crawler_assets.defs.lines import Line
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.ticks import (
    NOTHING_TO_SEND,
    in_words,
    may_have_work,
    obstacle,
    runs_under_way,
)
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import SettingError

if TYPE_CHECKING:
    from dagster._core.definitions.unresolved_asset_job_definition import (
        UnresolvedAssetJobDefinition,
    )

AssetJob: TypeAlias = "UnresolvedAssetJobDefinition"  # Dagster does not export the type


def line_job(
    names: Names, line: Line, executor: dg.ExecutorDefinition, *also: dg.AssetKey
) -> AssetJob:
    keys = [names.asset(line.set_asset), names.asset(line.act_asset), *also]
    return dg.define_asset_job(
        names.of(line.job), keys, description=line.purpose, executor_def=executor
    )


def line_schedule(
    names: Names, line: Line, job: AssetJob, cadence: Cadence
) -> dg.ScheduleDefinition:
    @dg.schedule(
        cadence.crons[line.job],
        name=names.of(f"{line.job}_schedule"),
        description=line.purpose,
        job=job,
        default_status=cadence.schedule_status,
        required_resource_keys={names.console},
    )
    def tick(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        began, skipped = time.monotonic(), runs_under_way(context.instance, names, line)
        try:
            with getattr(context.resources, names.console).open() as console:
                require_ready(console)
                for each in DATA_TYPES:
                    failed = line_failure(context.instance, names, line, each) is not None
                    why = skipped.get(each.name) or _why_not(console, each, line, failed, began)
                    if why:
                        skipped[each.name] = why
        except (SyncError, SettingError) as error:
            # The runs go ahead and fail with this cause, where a skipped tick would go unnoticed.
            context.log.warning(str(error))
        due = [each.name for each in DATA_TYPES if each.name not in skipped]
        if not due:
            return dg.SkipReason(in_words(skipped))
        if skipped:
            context.log.info(f"Skipped {in_words(skipped)}")
        return [dg.RunRequest(run_key=name, partition_key=name) for name in due]

    return tick


def _why_not(
    console: Console, data_type: DataType, line: Line, failed: bool, began: float
) -> str | None:
    if reason := obstacle(console, data_type, line.operation):
        return reason
    # A failure stands, in the UI and for the alerts, until a run succeeds, even an idle one.
    # And only PLG knows whether there are failures to pull.
    if failed or line.operation is Operation.PULL:
        return None
    return None if may_have_work(console, data_type, line.operation, began) else NOTHING_TO_SEND
