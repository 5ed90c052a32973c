"""The sensor that runs each job once where its assets have never been materialised.

Without it, a new deployment would show assets as missing until each schedule had ticked, which
for some is a day.
"""

import json
import time
from collections.abc import Iterator
from typing import NamedTuple

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.names import CHECKS_JOB, STAGES, Names
from plg_crawler_assets.defs.run_status import SILENCE_SECONDS, is_under_way, last_materialisation
from plg_crawler_assets.defs.schedules import Cadence, may_have_work, obstacle
from plg_crawler_assets.defs.sensors import Seen, polling
from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.domain.enums import Operation


class _Target(NamedTuple):
    job: str
    partition: str | None
    assets: list[dg.AssetKey]

    @property
    def cursor_key(self) -> str:
        return f"{self.job} {self.partition or ''}".strip()


def with_first_runs(definitions: dg.Definitions, names: Names, cadence: Cadence) -> dg.Definitions:
    """Adds the sensor, for each job of `definitions` that materialises assets."""
    jobs = [
        job
        for job in definitions.jobs or ()
        # The sensor `source_tables` starts the first checks.
        if not isinstance(job, dg.JobDefinition) and job.name != names.of(CHECKS_JOB)
    ]
    targets = [target for job in jobs for target in _targets(definitions, job)]

    def poll(
        context: dg.SensorEvaluationContext, names: Names, console: Console, seen: Seen
    ) -> dg.SensorResult:
        waiting = [each for each in targets if each.cursor_key not in seen]
        requests: list[dg.RunRequest] = []
        # A job at a time, or a small machine would start twenty runs at once.
        for job in dict.fromkeys(each.job for each in waiting):
            if requests or is_under_way(context.instance, job, SILENCE_SECONDS):
                continue
            own = [each for each in waiting if each.job == job]
            requests += _requests(context.instance, names, console, own, seen)
        reason = "the rest must wait" if waiting else "every job has had its first run"
        return dg.SensorResult(requests, None if requests else reason, json.dumps(seen))

    sensor = dg.sensor(
        name=names.of("first_runs"),
        description="Runs each job once, for the partitions that were never materialised.",
        jobs=jobs,
        minimum_interval_seconds=15,
        default_status=cadence.sensor_status,
        required_resource_keys={names.console},
    )(polling(names, poll))
    return dg.Definitions.merge(definitions, dg.Definitions(sensors=[sensor]))


def _targets(definitions: dg.Definitions, job: AssetJob) -> list[_Target]:
    assets = [each for each in definitions.assets or () if isinstance(each, dg.AssetsDefinition)]
    keys = job.selection.resolve(assets)
    chosen = (each for each in assets if each.keys & keys)
    partitions = next((each.partitions_def for each in chosen if each.partitions_def), None)
    return [
        _Target(job.name, partition, list(keys))
        for partition in (partitions.get_partition_keys() if partitions else [None])
    ]


def _requests(
    instance: dg.DagsterInstance, names: Names, console: Console, targets: list[_Target], seen: Seen
) -> Iterator[dg.RunRequest]:
    """Each target is asked for once: after that, its schedule and its failures speak for it."""
    began, operations = time.monotonic(), {names.of(each.job): op for op, each in STAGES.items()}
    require_ready(console)
    for each in targets:
        if all(last_materialisation(instance, key, each.partition) for key in each.assets):
            seen[each.cursor_key] = "materialised"
            continue
        if each.partition:
            data_type, operation = data_type_named(each.partition), operations.get(each.job)
            if obstacle(console, data_type, operation or Operation.UPDATE):
                continue
            # Whether rows are sent is for the job's own schedule and sensors to say.
            sends = operation in (Operation.CREATE, Operation.UPDATE)
            if operation and sends and may_have_work(console, data_type, operation, began):
                seen[each.cursor_key] = "has rows to send"
                continue
        seen[each.cursor_key] = "started"
        yield dg.RunRequest(job_name=each.job, partition_key=each.partition)
