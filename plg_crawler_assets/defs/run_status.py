"""Which runs are under way, and which jobs stand failed.

It reads only Dagster's own records, so no other database need be up.
"""

import time

import dagster as dg

from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.names import Names, Stage
from plg_crawler_assets.defs.steps import NOT_RUN
from plg_crawler_assets.domain.data_types import DataType

# A run holds no lease while it starts and between its steps, but it logs then. One that is silent
# for longer, with no lease, was killed: its status stays STARTED and must block nothing.
SILENCE_SECONDS = 30
_LATER_RUNS = 5
_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def find_runs(instance: dg.DagsterInstance, wanted: dg.RunsFilter) -> list[dg.DagsterRun]:
    return [record.dagster_run for record in instance.get_run_records(wanted)]


def runs_under_way(instance: dg.DagsterInstance, names: Names, stage: Stage) -> dict[str, str]:
    """By data type's name, the run that is about to do this stage's work, in words."""
    asset, found = names.asset(stage.result_asset), {}
    for run in find_runs(instance, dg.RunsFilter(statuses=_UNFINISHED)):
        selected = run.asset_selection
        is_this_stage = asset in selected if selected else run.job_name == names.of(stage.job)
        queued = run.status is dg.DagsterRunStatus.QUEUED
        if is_this_stage and (queued or _logged_lately(instance, run, SILENCE_SECONDS)):
            state = "queued" if queued else "under way"
            found[run.tags.get("dagster/partition", "")] = f"run {run.run_id[:8]} is {state}"
    return found


def is_under_way(instance: dg.DagsterInstance, job: str, silence: float) -> bool:
    return any(
        run.status is dg.DagsterRunStatus.QUEUED or _logged_lately(instance, run, silence)
        for run in find_runs(instance, dg.RunsFilter(job_name=job, statuses=_UNFINISHED))
    )


def _logged_lately(instance: dg.DagsterInstance, run: dg.DagsterRun, seconds: float) -> bool:
    logged_at = dagster_internals.last_event_time(instance, run)
    return logged_at is not None and time.time() - logged_at < seconds


def last_materialisation(
    instance: dg.DagsterInstance, asset: dg.AssetKey, partition: str | None
) -> dg.AssetMaterialization | None:
    wanted = dg.AssetRecordsFilter(asset, asset_partitions=[partition] if partition else None)
    records = instance.fetch_materializations(wanted, limit=1).records
    return records[0].asset_materialization if records else None


def standing_failure(
    instance: dg.DagsterInstance, job: str, asset: dg.AssetKey, partition: str | None = None
) -> dg.RunRecord | None:
    """The job's last failed run, unless the asset has been materialised since it began.

    A later run's success would not do: one that skips its steps succeeds too.
    """
    tags = {"dagster/partition": partition} if partition else None
    failed = dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.FAILURE], tags=tags)
    for record in instance.get_run_records(failed, limit=1):
        done = dg.AssetRecordsFilter(
            asset,
            asset_partitions=[partition] if partition else None,
            after_timestamp=record.start_time or record.create_timestamp.timestamp(),
        )
        later = instance.fetch_materializations(done, limit=_LATER_RUNS).records
        runs = (instance.get_run_by_id(each.run_id) for each in later if _did_its_work(each))
        # A run of the job can fail in another of its steps, before this one or after it.
        if not any(run is None or run.is_success or run.job_name != job for run in runs):
            return record
    return None


def _did_its_work(record: dg.EventLogRecord) -> bool:
    event = record.asset_materialization
    return event is not None and NOT_RUN not in event.metadata


def stage_failure(
    instance: dg.DagsterInstance, names: Names, stage: Stage, data_type: DataType
) -> dg.RunRecord | None:
    asset = names.asset(stage.result_asset)
    return standing_failure(instance, names.of(stage.job), asset, data_type.name)


def cause_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    """Why a run failed. Only the errors that we word ourselves are known to hold no secret."""
    if description := dagster_internals.failure_description(instance, run):
        return description.encode(errors="backslashreplace").decode()
    return f"see run {run.run_id[:8]} in Dagster."
