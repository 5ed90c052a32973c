"""How runs ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.crawler.jobs.rules import Outcome
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import executions

PRUNED_AT_ONCE = 1000


class Ending(NamedTuple):
    job_id: int
    finished_at: datetime
    reason: str | None


@dataclass(frozen=True)
class History:
    database: Database

    def endings(
        self,
        data_type: str,
        outcome: Outcome,
        window: tuple[datetime, datetime],
        limit: int,
        offset: int,
    ) -> list[Ending]:
        """Oldest first, so that runs which end meanwhile don't shift the pages already read."""
        query = (
            sa.select(executions.c.job_id, executions.c.finished_at, executions.c.reason)
            .where(executions.c.data_type == data_type, executions.c.outcome == outcome.value)
            .where(executions.c.finished_at.between(*window))
            .order_by(executions.c.finished_at, executions.c.id)
            .limit(limit)
            .offset(offset)
        )
        with self.database.read() as connection:
            return [Ending(*row) for row in connection.execute(query)]

    def of_job(self, job_id: int, before: int, limit: int) -> Sequence[sa.RowMapping]:
        query = executions.select().where(executions.c.job_id == job_id, executions.c.id < before)
        with self.database.read() as connection:
            newest = query.order_by(executions.c.id.desc()).limit(limit)
            return connection.execute(newest).mappings().all()

    def prune_some(self, before: datetime) -> int:
        """Delete a few that ended before then, in a short transaction. Returns how many."""
        # Ids run in the order of time, so the key finds the oldest without an index of their own.
        oldest = sa.select(executions.c.id).order_by(executions.c.id).limit(PRUNED_AT_ONCE)
        old = (executions.c.id.in_(oldest), executions.c.finished_at < before)
        with self.database.write() as connection:
            return connection.execute(executions.delete().where(*old)).rowcount

    def check_reachable(self) -> None:
        with self.database.read() as connection:
            connection.execute(sa.select(executions.c.id).limit(1)).all()
