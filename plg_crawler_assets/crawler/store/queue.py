"""Finding due jobs and claiming them. Each statement walks one partial index."""

import math
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.models import State
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.runs import Claim, interrupt
from plg_crawler_assets.crawler.store.schema import IS_LOCKED, IS_READY, IS_WAITING, job_from, jobs

STALE_AFTER = timedelta(minutes=5)

MallHost = tuple[int, str]
"""A mall and one of its hosts."""


@dataclass(frozen=True)
class Queue:
    database: Database
    clock: Clock

    def claim(self, slots_per_host: int, busy: Mapping[MallHost, int]) -> list[Claim]:
        """Lock as many due jobs as each host has slots free, higher priority first."""
        with self.database.write() as connection:
            now = self.clock.now()
            _free_stale_locks(connection, now)
            _promote_due(connection, now)
            return [
                claim
                for mall_host in _ready_hosts(connection)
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
    stale = jobs.select().where(IS_LOCKED, jobs.c.locked_at <= now - STALE_AFTER)
    for row in connection.execute(stale.with_for_update(skip_locked=True)).mappings().all():
        interrupt(connection, row, "its server went silent", now)


def _promote_due(connection: sa.Connection, now: datetime) -> None:
    due = sa.select(jobs.c.id).where(IS_WAITING, jobs.c.next_run_at <= now)
    # A failed job that has reached its next interval starts afresh.
    retries = sa.case((jobs.c.state == State.FAILED, 0), else_=jobs.c.retry_count)
    connection.execute(
        jobs.update()
        .where(jobs.c.id.in_(due.with_for_update(skip_locked=True)))
        .values(queue="ready", state=State.SCHEDULED, retry_count=retries, updated_at=now)
    )


def _ready_hosts(connection: sa.Connection) -> Iterator[MallHost]:
    """Steps through the index from host to host, where DISTINCT would read every ready job."""
    mall, host = jobs.c.mall_id, jobs.c.host
    first = sa.select(mall, host).where(IS_READY).order_by(mall, host).limit(1)
    row = connection.execute(first).first()
    while row is not None:
        yield row.mall_id, row.host
        row = (
            connection.execute(first.where(mall == row.mall_id, host > row.host)).first()
            or connection.execute(first.where(mall > row.mall_id)).first()
        )


def _take(connection: sa.Connection, mall_host: MallHost, count: int, now: datetime) -> list[Claim]:
    best = (
        sa.select(jobs.c.id)
        .where(IS_READY, jobs.c.mall_id == mall_host[0], jobs.c.host == mall_host[1])
        .order_by(jobs.c.priority.desc(), jobs.c.next_run_at, jobs.c.id)
        .limit(count)
        .with_for_update(skip_locked=True)
    )
    ids = connection.scalars(best).all()
    token = uuid.uuid4().hex
    taken = connection.execute(
        jobs.update()
        .where(jobs.c.id.in_(ids), jobs.c.state.in_((State.PENDING, State.SCHEDULED)))
        .values(state=State.RUNNING, queue=None, next_run_at=None, last_run_at=now)
        .values(lock_token=token, locked_at=now, updated_at=now)
        .returning(jobs)
    )
    rows = sorted(taken.mappings(), key=lambda row: ids.index(row["id"]))
    return [Claim(row["id"], token, row["reference"], job_from(row).spec) for row in rows]
