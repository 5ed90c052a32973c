"""Which jobs stand failed, by Dagster's own records, so that no other database need be up."""

import dagster as dg

from plg_crawler_assets.defs.lines import Line
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.domain.data_types import DataType

_LATER_RUNS = 5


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
        runs = (instance.get_run_by_id(each.run_id) for each in later)
        # A run of the job can fail in another of its steps, before this one or after it.
        if not any(run is None or run.is_success or run.job_name != job for run in runs):
            return record
    return None


def line_failure(
    instance: dg.DagsterInstance, names: Names, line: Line, data_type: DataType
) -> dg.RunRecord | None:
    asset = names.asset(line.act_asset)
    return standing_failure(instance, names.of(line.job), asset, data_type.name)


def cause_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    """Only the errors that we word ourselves are known to hold no secret."""
    failures = instance.get_records_for_run(
        run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE, limit=1
    )
    for record in failures.records:
        event = record.event_log_entry.get_dagster_event()
        said = event.step_failure_data.user_failure_data
        if said and said.description:
            return said.description.encode(errors="backslashreplace").decode()
    return f"see run {run.run_id[:8]} in Dagster."
