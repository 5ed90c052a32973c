"""Jobs as an operator sees and steers them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.jobs import rules
from plg_crawler_assets.crawler.jobs.states import State
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.job_rows import columns_of, job_from
from plg_crawler_assets.crawler.store.runs import cut_short
from plg_crawler_assets.crawler.store.schema import IS_READY, jobs


class NoSuchJobError(Exception):
    pass


@dataclass(frozen=True)
class JobTable:
    database: Database
    clock: Clock

    def add(self, order: rules.Order) -> sa.RowMapping:
        now = self.clock.now()
        values = columns_of(rules.created(order, now), now) | {"created_at": now}
        with self.database.write() as connection:
            return connection.execute(jobs.insert().returning(jobs), values).mappings().one()

    def get(self, job_id: int) -> sa.RowMapping:
        with self.database.read() as connection:
            return _one(connection, jobs.select().where(jobs.c.id == job_id))

    def page(self, equal: Mapping[str, object], after: int, limit: int) -> Sequence[sa.RowMapping]:
        query = jobs.select().filter_by(**equal).where(jobs.c.id > after).order_by(jobs.c.id)
        with self.database.read() as connection:
            return connection.execute(query.limit(limit)).mappings().all()

    def counts(self) -> dict[State, int]:
        query = sa.select(jobs.c.state, sa.func.count()).group_by(jobs.c.state)
        with self.database.read() as connection:
            found = dict(connection.execute(query).all())
        return {state: found.get(state, 0) for state in State}

    def seconds_overdue(self) -> float:
        """How long the job that has been due longest has waited for a slot."""
        with self.database.read() as connection:
            first = connection.scalar(sa.select(sa.func.min(jobs.c.next_run_at)).where(IS_READY))
        return max((self.clock.now() - first).total_seconds(), 0) if first else 0

    def steer(self, job_id: int, action: rules.Action) -> sa.RowMapping:
        """Raises IllegalChangeError, and then changes nothing."""
        this = jobs.c.id == job_id
        with self.database.write() as connection:
            row = _one(connection, jobs.select().where(this).with_for_update())
            old, now = job_from(row), self.clock.now()
            new = rules.steered(old, action, now)
            if old.state is State.RUNNING and new.state is State.CANCELLED:
                cut_short(connection, row, new, rules.Outcome.CANCELLED, None, now)
            else:
                connection.execute(jobs.update().where(this), columns_of(new, now))
            return _one(connection, jobs.select().where(this))


def _one(connection: sa.Connection, query: sa.Executable) -> sa.RowMapping:
    if (row := connection.execute(query).mappings().one_or_none()) is None:
        raise NoSuchJobError
    return row
