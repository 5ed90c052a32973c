"""Everything that we need of Dagster and that its public API lacks. No other module goes past it.

A release of Dagster may move any of this. So each function imports what it needs when it is
called, and `optional` turns a missing piece into a warning.
"""

import contextlib
import functools
import itertools
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import dagster as dg
import sqlalchemy as sa

if TYPE_CHECKING:
    from dagster._core.definitions.unresolved_asset_job_definition import (
        UnresolvedAssetJobDefinition,
    )
    from dagster._core.storage.event_log import SqlEventLogStorage

AssetJob: TypeAlias = "UnresolvedAssetJobDefinition"  # what `define_asset_job` returns
Assets = Collection[dg.AssetKey]

_NO_RUN = ""  # the run id of an event that a sensor reported


@contextlib.contextmanager
def optional(feature: str) -> Iterator[None]:
    """Decorates a function, which then warns and returns None if Dagster lacks what it uses."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        dg.get_dagster_logger().warning(
            f"{feature} is switched off: Dagster {dg.__version__} lacks what it needs ({error})."
        )


# Runs and checks. The public API reads neither a run's events nor a check's results.


@optional("Waiting for a run that is under way")
def last_event_time(instance: dg.DagsterInstance, run: dg.DagsterRun) -> float | None:
    latest = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    return latest[0].timestamp if latest else None


@optional("Naming the cause of a failed run")
def failure_description(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str | None:
    """The words of the `dg.Failure` that ended the run's first failed step, if one did."""
    failed = dg.DagsterEventType.STEP_FAILURE
    for record in instance.get_records_for_run(run.run_id, of_type=failed, limit=1).records:
        failure = record.event_log_entry.get_dagster_event().step_failure_data.user_failure_data
        return failure.description if failure else None
    return None


@optional("Naming the cause of a failed run")
def step_errors(result: dg.ExecuteInProcessResult) -> str | None:
    """The first line of each failed step's error."""
    failures = (event.step_failure_data for event in result.all_events if event.is_step_failure)
    return " ".join(failure.error_display_string.partition("\n")[0] for failure in failures)


@optional("Alerting on checks")
def latest_check_result(
    instance: dg.DagsterInstance, key: dg.AssetCheckKey
) -> tuple[float, dg.AssetCheckEvaluation] | None:
    """Its time and its result, unless the check is running or could not run."""
    record = instance.get_latest_asset_check_evaluation_record(key)
    if record and record.event and record.status.value in ("SUCCEEDED", "FAILED"):
        return record.event.timestamp, record.event.get_dagster_event().asset_check_evaluation_data
    return None


@optional("Ending interrupted runs")
def begin_cancelling(instance: dg.DagsterInstance, run: dg.DagsterRun, reason: str) -> None:
    """The run then ends as cancelled, even if a step fails. One marked as cancelled would not."""
    instance.report_run_canceling(run, reason)


@optional("Ending interrupted runs")
def cancel_run(instance: dg.DagsterInstance, run: dg.DagsterRun, reason: str) -> None:
    """Marks a run as cancelled. Publicly, only a run's own process can end it."""
    instance.report_run_canceled(run, reason)


# Cron lines. Publicly, Dagster neither says when one fires nor refuses one that never does.


@optional("Checking that a cron line fires")
def next_ticks(cron: str, count: int) -> list[datetime] | None:
    """Empty if it never fires."""
    from dagster._utils.schedules import cron_string_iterator
    from dagster._vendored.croniter.croniter import CroniterBadDateError

    try:
        return list(itertools.islice(cron_string_iterator(time.time(), cron, "UTC"), count))
    except CroniterBadDateError:
        return []


# Retention, which is optional as a whole. Publicly, Dagster deletes a run's rows and no more.


def code_location(run: dg.DagsterRun) -> str | None:
    return run.remote_job_origin.repository_origin.get_label() if run.remote_job_origin else None


def has_sql_storage(instance: dg.DagsterInstance) -> bool:
    from dagster._core.storage.event_log import SqlEventLogStorage

    return isinstance(instance.event_log_storage, SqlEventLogStorage)


def runs_on_asset_pages(instance: dg.DagsterInstance, assets: Assets) -> set[str]:
    """The runs behind each partition's latest materialisation, attempt and check."""
    events, checks, _ = _event_tables()
    runs: set[str] = set()
    with _storage(instance).index_connection() as connection:
        for kind in (events.c.dagster_event_type, checks.c.check_name):
            is_latest = kind.table.c.id.in_(_latest_ids(connection, kind, assets))
            runs.update(connection.scalars(sa.select(kind.table.c.run_id).where(is_latest)))
    return runs


def delete_run_and_files(instance: dg.DagsterInstance, run_id: str) -> None:
    from dagster._core.storage.event_log import SqliteEventLogStorage
    from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager

    storage = _storage(instance)
    if isinstance(instance.compute_log_manager, LocalComputeLogManager):
        instance.compute_log_manager.delete_logs(prefix=[run_id])
    instance.delete_run(run_id)
    if isinstance(storage, SqliteEventLogStorage):
        for ending in ("", "-wal", "-shm"):
            Path(storage.path_for_shard(run_id) + ending).unlink(missing_ok=True)


def delete_runless_history(instance: dg.DagsterInstance, assets: Assets, before: datetime) -> None:
    """The sensors' reports and the checks' results, which no run takes with it. The latest stay."""
    from dagster._core.storage.event_log import SqliteEventLogStorage

    events, checks, event_tags = _event_tables()
    storage, moment = _storage(instance), before.replace(tzinfo=None)
    reported = _of(events, assets) & (events.c.run_id == _NO_RUN) & (events.c.timestamp < moment)
    with storage.index_connection() as connection:
        latest = _latest_ids(connection, events.c.dagster_event_type, assets)
        old = reported & events.c.id.not_in(latest)
        tags = event_tags.c.event_id.in_(sa.select(events.c.id).where(old))
        connection.execute(sa.delete(event_tags).where(tags))
        connection.execute(sa.delete(events).where(old))
        old = _of(checks, assets) & (checks.c.evaluation_event_timestamp < moment)
        superseded = checks.c.id.not_in(_latest_ids(connection, checks.c.check_name, assets))
        connection.execute(sa.delete(checks).where(old, superseded))
    if isinstance(storage, SqliteEventLogStorage):
        with storage.run_connection(_NO_RUN) as second_copy:
            second_copy.execute(sa.delete(events).where(reported))


def delete_tick_logs(context: dg.OpExecutionContext, name: str, before: datetime) -> None:
    """Deletes a schedule's or a sensor's old log files, which tick retention leaves."""
    from dagster._core.storage.compute_log_manager import ComputeIOType
    from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager

    logs, origin = context.instance.compute_log_manager, context.run.remote_job_origin
    repository = origin.repository_origin.repository_name if origin else "__repository__"
    if not isinstance(logs, LocalComputeLogManager):
        return
    try:
        keys = logs.get_log_keys_for_log_key_prefix([repository, name], ComputeIOType.STDERR)
    except FileNotFoundError:
        return
    for key in keys:
        if key[-1] < f"{before:%Y%m%d_%H%M%S}":  # each is named for its time
            logs.delete_logs(key)


def _storage(instance: dg.DagsterInstance) -> "SqlEventLogStorage":
    return cast("SqlEventLogStorage", instance.event_log_storage)


def _event_tables() -> tuple[sa.Table, sa.Table, sa.Table]:
    from dagster._core.storage.event_log.schema import (
        AssetCheckExecutionsTable,
        AssetEventTagsTable,
        SqlEventLogStorageTable,
    )

    return SqlEventLogStorageTable, AssetCheckExecutionsTable, AssetEventTagsTable


def _of(table: sa.Table, assets: Assets) -> sa.ColumnElement[bool]:
    return table.c.asset_key.in_([key.to_string() for key in assets])


def _latest_ids(connection: sa.Connection, kind: sa.Column[Any], assets: Assets) -> list[int]:
    """The newest row for each asset, partition and value of `kind`."""
    table = kind.table
    newest = sa.select(sa.func.max(table.c.id)).where(_of(table, assets))
    return list(connection.scalars(newest.group_by(table.c.asset_key, table.c.partition, kind)))


# Celery. dagster-celery has no hook on a submitted step, and its worker reads options from files.


@optional("Noticing a lost Celery worker")
def watching_celery_executor(
    watch: Callable[[Any, Callable[[str], None]], object],
) -> Callable[..., dg.Executor] | None:
    """Makes executors that wait on `watch(result, log)` in place of each task's result."""
    from dagster._core.execution.retries import RetryMode
    from dagster_celery.core_execution_loop import core_celery_execution_loop
    from dagster_celery.executor import CeleryExecutor, _submit_task

    class WatchingExecutor(CeleryExecutor):
        def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
            # dagster-celery declares its one task again for each step.
            warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")

            def submit(*arguments: Any) -> object:
                return watch(_submit_task(*arguments), plan_context.log.info)  # type: ignore[no-untyped-call]

            yield from core_celery_execution_loop(plan_context, execution_plan, submit)  # type: ignore[no-untyped-call]

    return functools.partial(WatchingExecutor, RetryMode.ENABLED)


def celery_app(options: dict[str, Any]) -> Any:
    """The app of a worker. Only the worker's own process calls this, and cannot do without it."""
    from dagster_celery.executor import CeleryExecutor
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    app = make_app(CeleryExecutor.for_cli(**options).app_args())  # type: ignore[no-untyped-call]
    create_task(app)  # type: ignore[no-untyped-call]
    return app
