"""What a run writes, and the history of runs. Each write checks that the run still has its lock."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.crawler import rules
from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.models import (
    Document,
    Job,
    JobSpec,
    Outcome,
    Result,
)
from plg_crawler_assets.crawler.sources.model import Sources
from plg_crawler_assets.crawler.sources.plan import interval_of
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.recording import GoodRun, store_runs
from plg_crawler_assets.crawler.store.results import Documents, DocumentTable
from plg_crawler_assets.crawler.store.schema import columns_of, executions, job_from, jobs

PRUNED_AT_ONCE = 1000


class LockLostError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Claim:
    job_id: int
    token: str
    reference: str | None
    spec: JobSpec


@dataclass(frozen=True)
class Runs:
    database: Database
    clock: Clock
    retry_base_seconds: float
    documents: Documents | None = None
    """None keeps them in the database."""

    def renew(self, claim: Claim) -> None:
        with self.database.write() as connection:
            self._fence(connection, claim)

    def save_document(self, claim: Claim, document: Document) -> None:
        """Overwrites what the source holds for the same URL."""
        (self.documents or DocumentTable(self.database)).save(document, self.fenced(claim))

    def finish(self, claim: Claim, result: Result, sources: Sources) -> Outcome:
        """Records are kept only from a run that succeeded: half of a ranking would mislead."""
        with self.database.write() as connection:
            row, now = self._fence(connection, claim), self.clock.now()
            interval = interval_of(sources, row["schedule_id"])
            fault, crawled = result.fault, claim.spec.target
            job, source = job_from(row), sources.by_mall.get(crawled.mall_id)
            if fault is None and job.spec.target == crawled:
                adapts = source is not None and source.adaptive
                job = rules.adapted(job, result.content_hash, interval if adapts else None)
            job, outcome = rules.after_run(
                job, crawled, fault, interval, self.retry_base_seconds, now
            )
            _unlock(connection, claim.job_id, job, now)
            reason = fault.reason if fault else None
            execution_id = _log_execution(connection, row, outcome, reason, result.pages, now)
            if outcome is Outcome.SUCCEEDED:
                run = GoodRun.of(row, execution_id, result.records, sources, now)
                store_runs(self.database, connection, [run])
        return outcome

    def hand_back(self, claim: Claim) -> None:
        with self.database.write() as connection:
            row = self._fence(connection, claim)
            interrupt(connection, row, "its server was stopped", self.clock.now())

    @contextlib.contextmanager
    def fenced(self, claim: Claim) -> Iterator[sa.Connection]:
        with self.database.write() as connection:
            self._fence(connection, claim)
            yield connection

    def _fence(self, connection: sa.Connection, claim: Claim) -> sa.RowMapping:
        """Renew the lock, which also keeps the row from others until the transaction ends."""
        ours = jobs.update().where(jobs.c.id == claim.job_id, jobs.c.lock_token == claim.token)
        renewed = connection.execute(ours.values(locked_at=self.clock.now()).returning(jobs))
        if (row := renewed.mappings().one_or_none()) is None:
            raise LockLostError
        return row


def interrupt(connection: sa.Connection, row: sa.RowMapping, reason: str, now: datetime) -> None:
    job = rules.handed_back(job_from(row), now)
    cut_short(connection, row, job, Outcome.INTERRUPTED, reason, now)


def cut_short(
    connection: sa.Connection,
    row: sa.RowMapping,
    job: Job,
    outcome: Outcome,
    reason: str | None,
    now: datetime,
) -> None:
    """End the run of `row` from outside. Without its lock, it can write no more."""
    _unlock(connection, row["id"], job, now)
    _log_execution(connection, row, outcome, reason, 0, now)


def _unlock(connection: sa.Connection, job_id: int, job: Job, now: datetime) -> None:
    values = columns_of(job, now) | {"lock_token": None, "locked_at": None}
    connection.execute(jobs.update().where(jobs.c.id == job_id), values)


def _log_execution(
    connection: sa.Connection,
    row: sa.RowMapping,
    outcome: Outcome,
    reason: str | None,
    pages: int,
    now: datetime,
) -> int:
    values = {
        "job_id": row["id"],
        "data_type": row["data_type"],
        "outcome": outcome.value,
        "reason": reason,
        "pages": pages,
        "started_at": row["last_run_at"],
        "finished_at": now,
    }
    return int(connection.execute(executions.insert().returning(executions.c.id), values).one()[0])


class EndedRun(NamedTuple):
    job_id: int
    finished_at: datetime
    reason: str | None


@dataclass(frozen=True)
class History:
    database: Database

    def ended_runs(
        self,
        data_type: str,
        outcome: Outcome,
        window: tuple[datetime, datetime],
        limit: int,
        offset: int,
    ) -> list[EndedRun]:
        """Oldest first, so that runs which end meanwhile don't shift the pages already read."""
        query = (
            sa.select(executions.c.job_id, executions.c.finished_at, executions.c.reason)
            .where(executions.c.data_type == data_type, executions.c.outcome == outcome.value)
            .where(executions.c.finished_at.between(*window))
            .order_by(executions.c.finished_at, executions.c.id)
            .limit(limit)
            .offset(offset)
        )
        return [EndedRun(**row) for row in self.database.rows(query)]

    def of_job(self, job_id: int, before: int, limit: int) -> Sequence[sa.RowMapping]:
        query = executions.select().where(executions.c.job_id == job_id, executions.c.id < before)
        return self.database.rows(query.order_by(executions.c.id.desc()).limit(limit))

    def prune_some(self, before: datetime) -> int:
        """Delete a few that ended before then, in a short transaction. Returns how many."""
        # Ids run in the order of time, so the key finds the oldest without an index of their own.
        oldest = sa.select(executions.c.id).order_by(executions.c.id).limit(PRUNED_AT_ONCE)
        old = (executions.c.id.in_(oldest), executions.c.finished_at < before)
        with self.database.write() as connection:
            return connection.execute(executions.delete().where(*old)).rowcount

    def check_reachable(self) -> None:
        self.database.rows(sa.select(executions.c.id).limit(1))
