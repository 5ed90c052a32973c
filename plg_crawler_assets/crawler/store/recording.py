"""Storing good runs: their records, each job's latest run, and what changed.

The views are kept up as runs end, so that reading one never needs the history. A group of runs
takes the same few statements as one.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import sqlalchemy as sa

from plg_crawler_assets.crawler.changes import differences, names, null_shares
from plg_crawler_assets.crawler.models import ExtractedRecord, Fields
from plg_crawler_assets.crawler.sources.model import Sources
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import changes, latest, null_shifts, records

Row = Mapping[Any, Any]

# Well under what SQLite lets one statement bind.
_AT_ONCE = 10_000
_ORIGIN = ("job_id", "reference", "data_type", "mall_id", "target", "crawled_at")


@dataclass(frozen=True, slots=True)
class GoodRun:
    origin: dict[str, Any]
    """The columns that its records, its changes and its row in `latest` share."""
    execution_id: int
    found: Sequence[ExtractedRecord]
    is_list: bool
    key: str | None = None

    @classmethod
    def of(
        cls,
        job: Row,
        execution_id: int,
        found: Sequence[ExtractedRecord],
        sources: Sources,
        now: datetime,
    ) -> Self:
        """`job` is its row in the table of jobs."""
        source = sources.by_mall.get(job["mall_id"])
        recipe = source and source.recipes.get(job["data_type"] or job["target"].get("read_as"))
        origin = {name: job[name] for name in ("reference", "data_type", "mall_id", "target")}
        origin |= {"job_id": job["id"], "crawled_at": now}
        is_list = bool(recipe and recipe.items) or len(found) > 1
        return cls(origin, execution_id, found, is_list, recipe.key if recipe else None)


def items_last_found(connection: sa.Connection, job_rows: Sequence[Row]) -> dict[int, int]:
    """By job id, for the jobs whose last good run was of the target that they have now."""
    by_id = {row["id"]: row for row in job_rows}
    query = sa.select(latest.c.job_id, latest.c.mall_id, latest.c.target, latest.c.item_count)
    return {
        last["job_id"]: last["item_count"]
        for last in connection.execute(query.where(latest.c.job_id.in_(by_id))).mappings()
        if _same_target(last, by_id[last["job_id"]])
    }


def pages_with_items(connection: sa.Connection, job_id: int) -> set[str]:
    """Of the job's last good run, unless `keep_days` has taken its items."""
    items = connection.scalar(sa.select(latest.c["items"]).where(latest.c.job_id == job_id))
    return {url for url, _ in items or ()}


def store_runs(database: Database, connection: sa.Connection, runs: Sequence[GoodRun]) -> None:
    """In the caller's transaction, which holds the jobs' rows. Pass runs that found nothing too."""
    if not runs:
        return
    database.lock_for_append(connection, records)
    last = _last_runs(connection, runs)
    for run in runs:
        before = last.get(run.origin["job_id"])
        if run.key and before and before["key_field"] != run.key:
            _key_old_records(connection, run.origin["job_id"], run.key)
    rows = [row for run in runs for row in _record_rows(run)]
    if rows := _new_or_changed(connection, rows):
        connection.execute(records.insert(), rows)
    _update_views(database, connection, runs, last)


def _last_runs(connection: sa.Connection, runs: Sequence[GoodRun]) -> dict[int, Row]:
    query = latest.select().where(latest.c.job_id.in_({run.origin["job_id"] for run in runs}))
    return {row["job_id"]: row for row in connection.execute(query).mappings()}


def _same_target(one: Row, other: Row) -> bool:
    return bool(one["mall_id"] == other["mall_id"] and one["target"] == other["target"])


def _record_rows(run: GoodRun) -> Iterator[dict[str, Any]]:
    shared = run.origin | {"execution_id": run.execution_id}
    keys = _item_keys(run.origin, [fields for _, fields in run.found], run.key)
    for position, ((url, fields), key) in enumerate(zip(run.found, keys, strict=True), 1):
        yield shared | {"position": position, "url": url, "fields": fields, "item_key": key}


def _item_keys(origin: Row, items: Sequence[Fields], key: str | None) -> Sequence[str | None]:
    """An item that two pages both show gets one key. One with a null key is known by its fields."""
    if key is None:
        return [None] * len(items)
    owner = [origin["job_id"], origin["mall_id"], origin["target"]]
    contents = [json.dumps(fields, sort_keys=True) for fields in items]
    distinct, keys = dict(zip(contents, items, strict=True)), {}
    for content, name in zip(distinct, names(distinct.values(), key), strict=True):
        identity = json.dumps([owner, content if name[0] is None else name], sort_keys=True)
        keys[content] = hashlib.blake2b(identity.encode(), digest_size=16).hexdigest()
    return [keys[content] for content in contents]


def _new_or_changed(connection: sa.Connection, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    keys = [row["item_key"] for row in rows if row["item_key"]]
    stored: dict[str, Fields] = {}
    for start in range(0, len(keys), _AT_ONCE):
        chosen = records.c.item_key.in_(keys[start : start + _AT_ONCE])
        newest = sa.select(sa.func.max(records.c.id)).where(chosen).group_by(records.c.item_key)
        query = sa.select(records.c.item_key, records.c.fields).where(records.c.id.in_(newest))
        stored |= dict(connection.execute(query).all())
    kept = []
    for row in rows:
        if row["item_key"] is None or stored.get(row["item_key"]) != row["fields"]:
            stored[row["item_key"]] = row["fields"]
            kept.append(row)
    return kept


def _key_old_records(connection: sa.Connection, job_id: int, key: str) -> None:
    """Once, when a table gets a `key` or another one, so that its items are not stored again."""
    for runs in _stored_runs(connection, records.c.job_id == job_id):
        keyed = [
            {"record_id": row["id"], "item_key": item_key}
            for run in runs
            for row, item_key in zip(
                run, _item_keys(run[0], [row["fields"] for row in run], key), strict=True
            )
        ]
        connection.execute(records.update().where(records.c.id == sa.bindparam("record_id")), keyed)


def _update_views(
    database: Database, connection: sa.Connection, runs: Sequence[GoodRun], last: dict[int, Row]
) -> None:
    changed: list[dict[str, Any]] = []
    shifts: list[dict[str, Any]] = []
    for run in runs:
        before, now = last.get(run.origin["job_id"]), _latest_row(run)
        if before:
            # A run that found nothing says nothing about its fields.
            now["null_shares"] = now["null_shares"] if run.found else before["null_shares"]
            shifts += _null_shifts(before, now)
            # Another target's price is no change in this one's.
            if before["items"] is not None and _same_target(before, now):
                now["compared_since"] = before["compared_since"]
                changed += _changes(before, run)
        last[run.origin["job_id"]] = now
    connection.execute(database.upsert(latest), list(last.values()))
    for table, rows in ((changes, changed), (null_shifts, shifts)):
        if rows:
            connection.execute(table.insert(), rows)


def _latest_row(run: GoodRun) -> dict[str, Any]:
    return run.origin | {
        "compared_since": run.origin["crawled_at"],
        "is_list": run.is_list,
        "key_field": run.key,
        "item_count": len(run.found),
        "null_shares": null_shares([fields for _, fields in run.found]),
        "items": run.found,
    }


def _changes(before: Row, run: GoodRun) -> Iterator[dict[str, Any]]:
    old, new = [fields for _, fields in before["items"]], [fields for _, fields in run.found]
    shared = run.origin | {"old_crawled_at": before["crawled_at"]}
    for item, field, *old_and_new in differences(old, new, run.key, run.is_list):
        yield shared | {"item": item, "field": field, "old_and_new": old_and_new}


def _null_shifts(before: Row, now: Row) -> Iterator[dict[str, Any]]:
    shared = {"job_id": now["job_id"], "crawled_at": now["crawled_at"]}
    for field, share in before["null_shares"].items():
        if rise := now["null_shares"].get(field, 0) - share:
            yield shared | {"field": field, "rise": rise}


def has_views(connection: sa.Connection) -> bool:
    return sa.inspect(connection).has_table(latest.name)


def fill_views(database: Database, connection: sa.Connection) -> None:
    """From the records of a database that had no views. A list is what ever had a second item."""
    lists = set(connection.scalars(sa.select(records.c.job_id).where(records.c.position == 2)))
    for stored in _stored_runs(connection):
        runs = [
            GoodRun(
                {name: rows[0][name] for name in _ORIGIN},
                rows[0]["execution_id"],
                [ExtractedRecord(row["url"], row["fields"]) for row in rows],
                is_list=rows[0]["job_id"] in lists,
            )
            for rows in stored
        ]
        _update_views(database, connection, runs, _last_runs(connection, runs))


def _stored_runs(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool]
) -> Iterator[list[list[Row]]]:
    """Records in groups of whole runs, oldest first. A run's records have ids in a row."""
    query = records.select().where(*conditions).order_by(records.c.id).limit(_AT_ONCE)
    after = 0
    unfinished: list[Row] = []
    while rows := connection.execute(query.where(records.c.id > after)).mappings().all():
        by_run = groupby([*unfinished, *rows], itemgetter("job_id", "execution_id", "crawled_at"))
        *whole, unfinished = (list(run) for _, run in by_run)
        after = rows[-1]["id"]
        if whole:
            yield whole
    if unfinished:
        yield [unfinished]
