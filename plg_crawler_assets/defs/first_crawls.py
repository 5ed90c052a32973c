"""The sensor that shows new rows' first crawls, which would otherwise wait for the next pull."""

import time

import dagster as dg

from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.names import STAGES, Names
from plg_crawler_assets.defs.run_status import runs_under_way
from plg_crawler_assets.defs.schedules import Cadence
from plg_crawler_assets.domain.enums import Operation

# After rows are sent: once for a short list, and again for a long one and for retries.
DELAYS_SECONDS = (15, 300)
_RECENT_SECONDS = 3600
_FIRST = {"dagster/priority": "1"}  # in the queue, since somebody may be waiting
_PULL = STAGES[Operation.PULL]


def first_crawls_sensor(names: Names, pull: AssetJob, cadence: Cadence) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("first_crawls"),
        description="Pulls the results soon after new rows are sent, and once more in 5 minutes.",
        job=pull,
        minimum_interval_seconds=10,
        default_status=cadence.sensor_status,
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        instance = context.instance
        due = [each.name for each in names.data_types if _is_due(instance, names, each.name)]
        busy = runs_under_way(instance, names, _PULL) if due else {}
        requests = [
            dg.RunRequest(partition_key=name, tags=_FIRST) for name in due if name not in busy
        ]
        return dg.SensorResult(requests, None if requests else "no first crawls are awaited")

    return tick


def _is_due(instance: dg.DagsterInstance, names: Names, partition: str) -> bool:
    """Any pull that began after the delay will do, a failed one too."""
    now = time.time()
    if (sent_at := _last_sent(instance, names, partition, now - _RECENT_SECONDS)) is None:
        return False
    passed = [sent_at + delay for delay in DELAYS_SECONDS if sent_at + delay <= now]
    pulls = dg.RunsFilter(job_name=names.of(_PULL.job), tags={"dagster/partition": partition})
    return bool(passed) and all(
        (last.start_time or last.create_timestamp.timestamp()) < passed[-1]
        for last in instance.get_run_records(pulls, limit=1)
    )


def _last_sent(
    instance: dg.DagsterInstance, names: Names, partition: str, after: float
) -> float | None:
    created = names.asset(STAGES[Operation.CREATE].result_asset)
    recent = dg.AssetRecordsFilter(created, asset_partitions=[partition], after_timestamp=after)
    for record in instance.fetch_materializations(recent, limit=5).records:
        event = record.asset_materialization
        if event and "accepted" in event.metadata and event.metadata["accepted"].value:
            return record.timestamp
    return None
