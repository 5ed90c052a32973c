"""When the jobs run, and why a tick starts no run for a data type."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Self

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.leases import lease_holder, skip_if_paused
from plg_crawler_assets.console_db.pending import has_work
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.dagster_internals import AssetJob, next_ticks
from plg_crawler_assets.defs.names import AUDIT_JOB, CHECKS_JOB, STAGES, Names, Stage
from plg_crawler_assets.defs.resources import console_resource
from plg_crawler_assets.defs.results import are_current
from plg_crawler_assets.defs.run_status import (
    is_under_way,
    last_materialisation,
    runs_under_way,
    stage_failure,
)
from plg_crawler_assets.defs.steps import NOT_RUN
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import Skipped, SyncError
from plg_crawler_assets.settings import SettingError, Settings

NOTHING_TO_SEND = "nothing to send"
# Dagster ends a tick after 60 s: it then starts no run, and loses its cursor.
TICK_SECONDS = 10
_CHECKS_SILENCE_SECONDS = 600  # a check logs nothing while it reads a table
_TICKS_A_WEEK = 7 * 24 * 4  # at the checks' usual cadence

_SETTINGS = {
    STAGES[Operation.CREATE].job: "plg_create_cron",
    STAGES[Operation.UPDATE].job: "plg_update_cron",
    STAGES[Operation.PULL].job: "plg_failures_cron",
    CHECKS_JOB: "plg_checks_cron",
    AUDIT_JOB: "plg_audit_cron",
}


@dataclass(frozen=True)
class Cadence:
    crons: Mapping[str, str]  # by job
    autostart: bool = False
    pulls_successes: bool = False

    @classmethod
    def from_settings(cls, settings: Settings, given: Mapping[str, str]) -> Self:
        if unknown := given.keys() - _SETTINGS.keys():
            raise ValueError(f"cadence has no job {min(unknown)}: it takes {', '.join(_SETTINGS)}.")
        for name, value in settings:
            if name.endswith("_cron"):
                _cron(name.upper(), value)
        crons = {
            job: _cron(f"The cadence of {job}", given[job])
            if job in given
            else getattr(settings, name)
            for job, name in _SETTINGS.items()
        }
        return cls(crons, settings.plg_autostart, settings.plg_pull_successes)

    def longest_gap(self, job: str) -> timedelta:
        """Between two of the job's coming ticks."""
        ticks = next_ticks(self.crons[job], _TICKS_A_WEEK) or []
        return max((later - tick for tick, later in pairwise(ticks)), default=timedelta(days=1))

    @property
    def schedule_status(self) -> dg.DefaultScheduleStatus:
        return dg.DefaultScheduleStatus["RUNNING" if self.autostart else "STOPPED"]

    @property
    def sensor_status(self) -> dg.DefaultSensorStatus:
        return dg.DefaultSensorStatus["RUNNING" if self.autostart else "STOPPED"]


def _cron(source: str, text: str) -> str:
    """Dagster's own check is public only as a part of making a schedule."""
    try:
        dg.ScheduleDefinition(name="trial", cron_schedule=text, job_name="trial")
    except dg.DagsterInvalidDefinitionError:
        raise SettingError(
            f"{source} is not valid: it takes five cron fields, such as */5 * * * *."
        ) from None
    if next_ticks(text, 1) == []:
        raise SettingError(f"{source} is not valid: there is no such date, so it would never fire.")
    return text


def stage_schedule(
    names: Names, stage: Stage, job: AssetJob, cadence: Cadence, without_results: Sequence[str] = ()
) -> dg.ScheduleDefinition:
    """A job that has the crawler's results runs only `without_results` while those are current."""

    def request(context: dg.ScheduleEvaluationContext, data_type: DataType) -> dg.RunRequest:
        name = data_type.name
        failed = without_results and stage_failure(context.instance, names, stage, data_type)
        rests = without_results and not failed and are_current(context, names, data_type)
        selection = [*map(names.asset, without_results)] if rests else None
        return dg.RunRequest(run_key=name, partition_key=name, asset_selection=selection)

    @dg.schedule(
        cadence.crons[stage.job],
        name=names.of(f"{stage.job}_schedule"),
        description=job.description,
        job=job,
        default_status=cadence.schedule_status,
        required_resource_keys={names.console, *([names.plg] if without_results else [])},
    )
    def tick(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        began, skipped = time.monotonic(), runs_under_way(context.instance, names, stage)
        try:
            with console_resource(context, names).open() as console:
                require_ready(console)
                for each in names.data_types:
                    owed = _is_owed_a_run(context.instance, names, stage, each)
                    why = skipped.get(each.name) or _why_not(console, each, stage, owed, began)
                    if why:
                        skipped[each.name] = why
        except (SyncError, SettingError) as error:
            # The runs go ahead and fail with this cause, where a skipped tick would go unnoticed.
            context.log.warning(str(error))
        due = [each for each in names.data_types if each.name not in skipped]
        if not due:
            return dg.SkipReason(in_words(skipped))
        if skipped:
            context.log.info(f"Skipped {in_words(skipped)}")
        return [request(context, each) for each in due]

    return tick


def _is_owed_a_run(
    instance: dg.DagsterInstance, names: Names, stage: Stage, data_type: DataType
) -> bool:
    """Whether the UI shows something that only a run puts right, even an idle one.

    That is a failure, a partition that has not been worked on, or rows listed as pending.
    """
    the_set, result = (
        last_materialisation(instance, names.asset(asset), data_type.name)
        for asset in (stage.set_asset, stage.result_asset)
    )
    if the_set is None or result is None or NOT_RUN in {*the_set.metadata, *result.metadata}:
        return True
    failed = stage_failure(instance, names, stage, data_type) is not None
    return failed or metadata.lists_rows(the_set)


def _why_not(
    console: Console, data_type: DataType, stage: Stage, owed: bool, began: float
) -> str | None:
    if reason := obstacle(console, data_type, stage.operation):
        return reason
    # Only PLG knows whether there are failures to pull.
    if owed or stage.operation is Operation.PULL:
        return None
    return None if may_have_work(console, data_type, stage.operation, began) else NOTHING_TO_SEND


def health_schedule(names: Names, job: AssetJob, cadence: Cadence) -> dg.ScheduleDefinition:
    @dg.schedule(
        cadence.crons[CHECKS_JOB],
        name=f"{job.name}_schedule",
        description=job.description,
        job=job,
        default_status=cadence.schedule_status,
    )
    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if is_under_way(context.instance, names.of(CHECKS_JOB), _CHECKS_SILENCE_SECONDS):
            return dg.SkipReason("the last run has not ended")
        return dg.RunRequest()

    return tick


def obstacle(console: Console, data_type: DataType, operation: Operation) -> str | None:
    """Why a run started now would only skip its steps."""
    try:
        console.read(lambda connection: skip_if_paused(connection, data_type))
    except Skipped as reason:
        return str(reason)
    holder = lease_holder(console, data_type, operation)
    return holder and f"another pass holds the lease ({holder})"


def may_have_work(
    console: Console, data_type: DataType, operation: Operation, tick_began: float
) -> bool:
    """Finding out reads the whole table. A tick that is late leaves that to the run."""
    is_late = time.monotonic() - tick_began >= TICK_SECONDS
    return is_late or has_work(console, data_type, operation)


def in_words(reasons: Mapping[str, str]) -> str:
    """Data types that share a reason are named together."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    return "; ".join(f"{', '.join(types)}: {reason}" for reason, types in by_reason.items())
