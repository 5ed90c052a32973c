"""Finding due jobs and claiming them. Each statement walks one partial index."""

import math
import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.models import State
from plg_crawler_assets.crawler.store.database import Database, as_dicts
from plg_crawler_assets.crawler.store.runs import Claim, interrupt
from plg_crawler_assets.crawler.store.schema import (
    IS_LOCKED,
    IS_READY,
    IS_WAITING,
    JOB_COLUMNS,
    UtcDateTime,
    job_from,
    jobs,
)

STALE_AFTER = timedelta(minutes=5)
# At work at one time. Products that are given by address may be on any number of hosts.
HOSTS_PER_SOURCE = 64

MallHost = tuple[int, str]
"""A mall and one of its hosts."""

# Made once, since making a statement costs more than running it.
_NOW = sa.bindparam("now", type_=UtcDateTime)
_STALE = (
    jobs.select()
    .where(IS_LOCKED, jobs.c.locked_at <= sa.bindparam("before"))
    .with_for_update(skip_locked=True)
)
_DUE = sa.select(jobs.c.id).where(IS_WAITING, jobs.c.next_run_at <= _NOW)
_PROMOTE = (
    jobs.update()
    .where(jobs.c.id.in_(_DUE.with_for_update(skip_locked=True)))
    .values(queue="ready", state=State.SCHEDULED, updated_at=_NOW)
    # A failed job that has reached its next interval starts afresh.
    .values(retry_count=sa.case((jobs.c.state == State.FAILED, 0), else_=jobs.c.retry_count))
)
_HOST = (jobs.c.mall_id, jobs.c.host)
_OF_MALL = jobs.c.mall_id == sa.bindparam("mall")
_FIRST_HOST = sa.select(*_HOST).where(IS_READY).order_by(*_HOST).limit(1)
_NEXT_HOST = _FIRST_HOST.where(_OF_MALL, jobs.c.host > sa.bindparam("after"))
_NEXT_MALL = _FIRST_HOST.where(jobs.c.mall_id > sa.bindparam("mall"))
_BEST = (
    sa.select(*JOB_COLUMNS)
    .where(IS_READY, _OF_MALL, jobs.c.host == sa.bindparam("name"))
    .order_by(jobs.c.priority.desc(), jobs.c.next_run_at, jobs.c.id)
    .limit(sa.bindparam("count", type_=sa.Integer))
    .with_for_update(skip_locked=True)
)
_LOCK = (
    jobs.update()
    .where(jobs.c.id.in_(sa.bindparam("ids")))
    .values(state=State.RUNNING, queue=None, next_run_at=None, last_run_at=_NOW)
    .values(lock_token=sa.bindparam("token"), locked_at=_NOW, updated_at=_NOW)
)


@dataclass(frozen=True)
class Queue:
    database: Database
    clock: Clock

    def claim(self, slots_per_host: int, busy: Mapping[MallHost, int]) -> list[Claim]:
        """Lock as many due jobs as each host has slots free, higher priority first.

        A host that is to get more than its slots has a negative count in `busy`.
        """
        with self.database.write() as connection:
            now = self.clock.now()
            _free_stale_locks(connection, now)
            connection.execute(_PROMOTE, {"now": now})
            return [
                claim
                for mall_host in _hosts_to_serve(connection, busy)
                if (free := slots_per_host - busy.get(mall_host, 0)) > 0
                for claim in _take(connection, mall_host, free, now)
            ]

    def shorten_waits(self, schedules: Mapping[int, float]) -> None:
        """Let no job wait longer than its schedule's minutes, unless it is retrying or adapting."""
        at_rest = sa.or_(jobs.c.retry_count == 0, jobs.c.state == State.FAILED)
        with self.database.write() as connection:
            for schedule_id, minutes in schedules.items():
                latest = self.clock.now() + timedelta(minutes=minutes)
                late = (
                    sa.select(jobs.c.id)
                    .where(IS_WAITING, jobs.c.next_run_at > latest)
                    .where(
                        jobs.c.schedule_id == schedule_id, jobs.c.content_hash.is_(None), at_rest
                    )
                    .with_for_update(skip_locked=True)
                )
                connection.execute(
                    jobs.update().where(jobs.c.id.in_(late)), {"next_run_at": latest}
                )

    def seconds_until_next(self) -> float:
        query = sa.select(jobs.c.next_run_at).where(IS_WAITING).order_by(jobs.c.next_run_at)
        first: datetime | None = self.database.scalar(query.limit(1))
        # Never 0: a due job that another server has locked would make the caller spin.
        return max((first - self.clock.now()).total_seconds(), 0.05) if first else math.inf


def _free_stale_locks(connection: sa.Connection, now: datetime) -> None:
    for row in connection.execute(_STALE, {"before": now - STALE_AFTER}).mappings().all():
        interrupt(connection, row, "its server went silent", now)


def _hosts_to_serve(connection: sa.Connection, busy: Collection[MallHost]) -> Iterator[MallHost]:
    """Steps through the index from host to host, where DISTINCT would read every ready job."""
    yield from busy
    at_work = Counter(mall for mall, _ in busy)
    row = connection.execute(_FIRST_HOST).first()
    while row is not None:
        mall, host = row
        if (mall, host) not in busy and at_work[mall] < HOSTS_PER_SOURCE:
            at_work[mall] += 1
            yield mall, host
        here = {"mall": mall, "after": host}
        row = (
            connection.execute(_NEXT_HOST, here).first()
            if at_work[mall] < HOSTS_PER_SOURCE
            else None
        )
        row = row or connection.execute(_NEXT_MALL, here).first()


def _take(connection: sa.Connection, mall_host: MallHost, count: int, now: datetime) -> list[Claim]:
    mall, host = mall_host
    rows = as_dicts(connection.execute(_BEST, {"mall": mall, "name": host, "count": count}))
    token = uuid.uuid4().hex
    if rows:
        connection.execute(_LOCK, {"ids": [row["id"] for row in rows], "token": token, "now": now})
    return [Claim(row["id"], token, row["reference"], job_from(row)) for row in rows]
