"""What pruning needs of Dagster's storage, where Dagster has no public call for it."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import dagster as dg
import sqlalchemy as sa
from dagster._core.storage.compute_log_manager import ComputeIOType
from dagster._core.storage.event_log import SqlEventLogStorage, SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable as checks
from dagster._core.storage.event_log.schema import AssetEventTagsTable as event_tags
from dagster._core.storage.event_log.schema import SqlEventLogStorageTable as events
from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager

Assets = Collection[dg.AssetKey]

_NO_RUN = ""  # the run id of an event that a sensor reported
_KIND = {events: events.c.dagster_event_type, checks: checks.c.check_name}


def is_sql(instance: dg.DagsterInstance) -> bool:
    return isinstance(instance.event_log_storage, SqlEventLogStorage)


def runs_on_asset_pages(instance: dg.DagsterInstance, assets: Assets) -> set[str]:
    """Those behind each partition's latest materialisation, attempt and check."""
    with _storage(instance).index_connection() as connection:
        return {
            run_id
            for table in _KIND
            for run_id in connection.scalars(
                sa.select(table.c.run_id).where(table.c.id.in_(_latest(connection, table, assets)))
            )
        }


def delete_run(instance: dg.DagsterInstance, run_id: str) -> None:
    """With its files, which Dagster leaves behind."""
    storage = _storage(instance)
    if isinstance(instance.compute_log_manager, LocalComputeLogManager):
        instance.compute_log_manager.delete_logs(prefix=[run_id])
    instance.delete_run(run_id)
    if isinstance(storage, SqliteEventLogStorage):
        for ending in ("", "-wal", "-shm"):
            Path(storage.path_for_shard(run_id) + ending).unlink(missing_ok=True)


def delete_runless_history(instance: dg.DagsterInstance, assets: Assets, before: datetime) -> None:
    """The sensors' reports and the checks' results, which no run takes with it. The latest stay."""
    storage, moment = _storage(instance), before.replace(tzinfo=None)
    reported = _of(events, assets) & (events.c.run_id == _NO_RUN) & (events.c.timestamp < moment)
    with storage.index_connection() as connection:
        old = reported & events.c.id.not_in(_latest(connection, events, assets))
        tags = event_tags.c.event_id.in_(sa.select(events.c.id).where(old))
        connection.execute(sa.delete(event_tags).where(tags))
        connection.execute(sa.delete(events).where(old))
        old = _of(checks, assets) & (checks.c.evaluation_event_timestamp < moment)
        superseded = checks.c.id.not_in(_latest(connection, checks, assets))
        connection.execute(sa.delete(checks).where(old, superseded))
    if isinstance(storage, SqliteEventLogStorage):
        with storage.run_connection(_NO_RUN) as second_copy:
            second_copy.execute(sa.delete(events).where(reported))


def delete_tick_logs(instance: dg.DagsterInstance, folder: list[str], before: datetime) -> None:
    """Tick retention leaves these files, each named for its time."""
    logs = instance.compute_log_manager
    if isinstance(logs, LocalComputeLogManager):
        try:
            keys = logs.get_log_keys_for_log_key_prefix(folder, ComputeIOType.STDERR)
        except FileNotFoundError:
            return
        for key in keys:
            if key[-1] < f"{before:%Y%m%d_%H%M%S}":
                logs.delete_logs(key)


def _storage(instance: dg.DagsterInstance) -> SqlEventLogStorage:
    return cast(SqlEventLogStorage, instance.event_log_storage)


def _of(table: sa.Table, assets: Assets) -> sa.ColumnElement[bool]:
    return table.c.asset_key.in_([key.to_string() for key in assets])


def _latest(connection: sa.Connection, table: sa.Table, assets: Assets) -> list[Any]:
    newest = sa.select(sa.func.max(table.c.id)).where(_of(table, assets))
    return list(
        connection.scalars(newest.group_by(table.c.asset_key, table.c.partition, _KIND[table]))
    )
