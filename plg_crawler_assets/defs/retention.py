"""The job and the schedule that delete old runs and old history, so that storage stops growing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import dagster as dg

from plg_crawler_assets.console_db.history import prune_history
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.names import PRUNING_JOB, Names
from plg_crawler_assets.defs.resources import open_console
from plg_crawler_assets.defs.schedules import Cadence

_CRON = "23 */6 * * *"  # not once a night, which a laptop would always miss
_AD_HOC_JOB = "__ASSET_JOB"  # behind the UI's Materialize button
_FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]
_PAGE = 500


@dataclass(frozen=True)
class _Ours:
    """What one console's definitions hold. All else in the instance is someone else's."""

    jobs: frozenset[str]
    assets: frozenset[dg.AssetKey]
    schedules_and_sensors: frozenset[str]

    @classmethod
    def of(cls, definitions: dg.Definitions) -> Self:
        assets: set[dg.AssetKey] = set()
        for each in definitions.assets or ():
            if isinstance(each, dg.AssetsDefinition):
                assets |= each.keys
            elif isinstance(each, dg.AssetSpec):
                assets.add(each.key)
        triggers = (*(definitions.schedules or ()), *(definitions.sensors or ()))
        jobs = frozenset(job.name for job in definitions.jobs or ())
        return cls(jobs, frozenset(assets), frozenset(each.name for each in triggers))

    def covers(self, run: dg.DagsterRun) -> bool:
        checked = {check.asset_key for check in run.asset_check_selection or ()}
        touched = {*(run.asset_selection or ()), *checked}
        return run.job_name in self.jobs or (bool(touched) and touched <= self.assets)


def with_pruning(definitions: dg.Definitions, names: Names, cadence: Cadence) -> dg.Definitions:
    """Adds a job that prunes the runs of `definitions`, and its own."""
    purpose = "Delete runs past PLG_RUN_HISTORY_DAYS, and row history past PLG_HISTORY_DAYS."

    @dg.op(name=names.of("prune"), out=dg.Out(dg.Nothing), required_resource_keys={names.console})
    def prune(context: dg.OpExecutionContext) -> None:
        with open_console(context, names) as console:
            kept = timedelta(days=console.settings.plg_run_history_days)
            _prune_dagster(context, _Ours.of(whole), datetime.now(UTC) - kept)
            require_ready(console)
            context.log.info(f"Deleted {prune_history(console):,} entries of row history.")

    # Never on a worker: the files that it deletes are where the runs were started.
    @dg.job(name=names.of(PRUNING_JOB), description=purpose, executor_def=dg.in_process_executor)
    def job() -> None:
        prune()

    schedule = dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        description=purpose,
        job=job,
        cron_schedule=_CRON,
        default_status=cadence.schedule_status,
    )
    whole = dg.Definitions.merge(definitions, dg.Definitions(jobs=[job], schedules=[schedule]))
    return whole


# As a whole: with any part missing, we could not tell which runs are safe to delete.
@dagster_internals.optional("Pruning Dagster's runs")
def _prune_dagster(context: dg.OpExecutionContext, ours: _Ours, before: datetime) -> None:
    instance = context.instance
    if not dagster_internals.has_sql_storage(instance):
        context.log.info("This instance's storage is not its own database; its runs are kept.")
        return
    shown = dagster_internals.runs_on_asset_pages(instance, ours.assets)
    # Another code location may have a job of the same name.
    here = dagster_internals.code_location(context.run)
    old = [
        run.run_id
        for run in _finished_runs(instance, ours.jobs | {_AD_HOC_JOB}, before)
        if ours.covers(run)
        and dagster_internals.code_location(run) == here
        and run.run_id not in shown
    ]
    for run_id in old:
        dagster_internals.delete_run_and_files(instance, run_id)
    dagster_internals.delete_runless_history(instance, ours.assets, before)
    for name in ours.schedules_and_sensors:
        dagster_internals.delete_tick_logs(context, name, before)
    context.log.info(f"Deleted {len(old):,} runs.")


def _finished_runs(
    instance: dg.DagsterInstance, jobs: frozenset[str], before: datetime
) -> Iterator[dg.DagsterRun]:
    for job in jobs:
        wanted = dg.RunsFilter(job_name=job, statuses=_FINISHED, updated_before=before)
        cursor = None
        while page := instance.get_run_records(wanted, cursor=cursor, limit=_PAGE):
            yield from (record.dagster_run for record in page)
            cursor = page[-1].dagster_run.run_id
