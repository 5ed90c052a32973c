"""Dagster's side of `up` and `demo`: their code location, and the programs that they run.

A program is run as `python -m plg_crawler_assets.defs.local prepare|cancel|once|daemon`.
"""

import fcntl
import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path

import dagster as dg

from plg_crawler_assets.console_db.pending import has_work
from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.factory import standalone_definitions
from plg_crawler_assets.defs.names import AUDIT_JOB, CHECKS_JOB, STAGES, Names
from plg_crawler_assets.defs.own_file import merged_with_ours
from plg_crawler_assets.defs.resources import ConsoleResource
from plg_crawler_assets.defs.run_status import find_runs
from plg_crawler_assets.defs.sensors import changed_sources
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.env_reload import reload_env_file
from plg_crawler_assets.operations.failures import failing_rows
from plg_crawler_assets.operations.status import read_status
from plg_crawler_assets.settings import SettingError

_CRAWL_SECONDS = 60
_IN_PROGRESS = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


@dg.definitions
def defs() -> dg.Definitions:
    """The definitions as `up` loads them.

    Dagster lets a `.env` in the folder where it starts override the environment, which would undo
    the wiring of `up`. So it starts elsewhere, and moves to the folder that relative paths mean.
    """
    # Held for as long as this process lives, which is how `up` knows that it does.
    fcntl.flock(os.open(os.environ["PLG_UP_CODE_LOCK"], os.O_RDONLY), fcntl.LOCK_SH)
    os.chdir(os.environ["PLG_UP_FOLDER"])
    reload_env_file()
    own_file = os.environ.get("PLG_UP_DEFS")
    return merged_with_ours(Path(own_file)) if own_file else standalone_definitions()


def prepare_home() -> None:
    """Sees that the definitions load, makes the storage, and ends the runs that were cut off.

    It runs alone, since the webserver and the daemon would race to create the storage.
    """
    try:
        defs()
    except SettingError as error:
        sys.exit(f"error: {error}")
    _tell_runs_in_progress(dagster_internals.cancel_run)


def cancel_runs() -> None:
    """For just before their processes are stopped, which Dagster would take for a failure."""
    _tell_runs_in_progress(dagster_internals.begin_cancelling)


def _tell_runs_in_progress(tell: Callable[[dg.DagsterInstance, dg.DagsterRun, str], None]) -> None:
    with dg.DagsterInstance.get() as instance:
        for run in find_runs(instance, dg.RunsFilter(statuses=_IN_PROGRESS)):
            tell(instance, run, "Dagster was stopped; a later run finishes this work.")


def materialise_all() -> None:
    """Materialises every asset with no daemon, and waits for the crawls and their recovery."""
    definitions = standalone_definitions()
    with dg.DagsterInstance.get() as instance, ConsoleResource().open() as console:
        names = Names(console_map=console.map)

        def run(operation: Operation, partitions: list[str]) -> None:
            job = definitions.resolve_job_def(names.of(STAGES[operation].job))
            for partition in partitions:
                _run(job, partition, instance)

        for event in changed_sources(names, console, {}):
            instance.report_runless_asset_event(event)
        for operation in Operation:
            run(operation, [data_type.name for data_type in names.data_types])
        deadline = time.monotonic() + _CRAWL_SECONDS
        while time.monotonic() < deadline:
            statuses = read_status(console)
            crawling = [each.data_type for each in statuses if "Crawling" in each.crawl_status]
            failing = failing_rows(console, names.data_types)
            recovering = {row.data_type for row in failing if row.next_retry_at}
            if not crawling and not recovering:
                break
            time.sleep(2)
            due = (each for each in names.data_types if has_work(console, each, Operation.UPDATE))
            run(Operation.UPDATE, [each.name for each in due])
            run(Operation.PULL, crawling)
        for data_type in names.data_types:
            _run(definitions.resolve_job_def(AUDIT_JOB), data_type.name, instance)
        _run(definitions.resolve_job_def(CHECKS_JOB), None, instance)


def _run(job: dg.JobDefinition, partition: str | None, instance: dg.DagsterInstance) -> None:
    result = job.execute_in_process(
        partition_key=partition, instance=instance, raise_on_error=False
    )
    if not result.success:
        causes = dagster_internals.step_errors(result) or ""
        sys.exit(f"error: {job.name} failed for {partition or 'all types'}. {causes}")


def run_daemon() -> None:
    """Runs `dagster-daemon`, which may not be on PATH and has no public module to run."""
    entry_points(group="console_scripts")["dagster-daemon"].load()()


if __name__ == "__main__":
    programs = {
        "prepare": prepare_home,
        "cancel": cancel_runs,
        "once": materialise_all,
        "daemon": run_daemon,
    }
    programs[sys.argv.pop(1)]()
