"""Why a tick should not start a run for a data type. The schedules and the sensor both ask."""

import time
from collections.abc import Mapping

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.leases import lease_holder, skip_if_paused
from plg_crawler_assets.console_db.pending import has_work
from plg_crawler_assets.defs.lines import Line
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import Skipped

NOTHING_TO_SEND = "nothing to send"
# A run holds no lease while it starts and between its steps, but it logs then. One that is silent
# for longer, with no lease, was killed: its status stays STARTED and must block nothing.
SILENCE_SECONDS = 30
# Dagster ends a tick after 60 s: it then starts no run, and loses its cursor.
TICK_SECONDS = 10

_UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def runs_under_way(instance: dg.DagsterInstance, names: Names, line: Line) -> dict[str, str]:
    """By data type's name, the run that is about to do this line's work, in words."""
    act, found = names.asset(line.act_asset), {}
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNFINISHED)):
        selected = run.asset_selection
        acts = act in selected if selected else run.job_name == names.of(line.job)
        queued = run.status is dg.DagsterRunStatus.QUEUED
        if acts and (queued or _spoke_lately(instance, run, SILENCE_SECONDS)):
            state = "queued" if queued else "under way"
            found[run.tags.get("dagster/partition", "")] = f"run {run.run_id[:8]} is {state}"
    return found


def is_under_way(instance: dg.DagsterInstance, job: str, silence: float) -> bool:
    return any(
        run.status is dg.DagsterRunStatus.QUEUED or _spoke_lately(instance, run, silence)
        for run in instance.get_runs(dg.RunsFilter(job_name=job, statuses=_UNFINISHED))
    )


def _spoke_lately(instance: dg.DagsterInstance, run: dg.DagsterRun, seconds: float) -> bool:
    latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return any(time.time() - record.timestamp < seconds for record in latest)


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
