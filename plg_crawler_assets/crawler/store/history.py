"""Reading how runs ended."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.crawler.jobs.rules import Outcome
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import executions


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

    def check_reachable(self) -> None:
        with self.database.read() as connection:
            connection.execute(sa.select(executions.c.id).limit(1)).all()
