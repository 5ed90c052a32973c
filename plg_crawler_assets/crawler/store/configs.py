"""Storing a batch of configs: one transaction, and a few statements whatever its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.jobs import rules
from plg_crawler_assets.crawler.jobs.states import State
from plg_crawler_assets.crawler.sources.model import Sources
from plg_crawler_assets.crawler.sources.plan import interval_of
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.job_rows import columns_of, job_from
from plg_crawler_assets.crawler.store.schema import jobs


class Held(NamedTuple):
    id: int
    state: State


@dataclass(frozen=True)
class Configs:
    database: Database
    clock: Clock

    def create(self, orders: Mapping[str, rules.Order], sources: Sources) -> dict[str, Held]:
        """By reference. One that is already held has its job updated."""
        if not orders:
            return {}
        now = self.clock.now()
        # Sorted, so that two batches that overlap wait for each other rather than deadlock.
        new = [
            columns_of(rules.created(orders[name], now), now)
            | {"reference": name, "created_at": now}
            for name in sorted(orders)
        ]
        with self.database.write() as connection:
            wanted = (jobs.c.reference, jobs.c.id, jobs.c.state)
            made = self.database.insert_absent(connection, jobs.c.reference, new, *wanted)
            held = {name: Held(job_id, State(state)) for name, job_id, state in made}
            if known := orders.keys() - held.keys():
                rows = _locked(connection, jobs.c.reference.in_(known))
                changes = [(row, orders[row["reference"]]) for row in rows]
                by_id = self._apply(connection, changes, sources)
                held |= {row["reference"]: by_id[row["id"]] for row in rows}
        return held

    def update(self, orders: Mapping[int, rules.Order], sources: Sources) -> dict[int, Held]:
        """By id. An id that is unknown, or is another data type's, is left out of the result."""
        with self.database.write() as connection:
            changes = [
                (row, orders[row["id"]])
                for row in _locked(connection, jobs.c.id.in_(orders))
                if row["data_type"] == orders[row["id"]].target.data_type
            ]
            return self._apply(connection, changes, sources)

    def _apply(
        self,
        connection: sa.Connection,
        changes: list[tuple[sa.RowMapping, rules.Order]],
        sources: Sources,
    ) -> dict[int, Held]:
        now, held, writes = self.clock.now(), {}, []
        for row, order in changes:
            old = job_from(row)
            new = rules.updated(old, order, interval_of(sources, order.schedule_id), now)
            held[row["id"]] = Held(row["id"], new.state)
            if new != old:
                writes.append(columns_of(new, now) | {"job_id": row["id"]})
        if writes:
            connection.execute(jobs.update().where(jobs.c.id == sa.bindparam("job_id")), writes)
        return held


def _locked(connection: sa.Connection, which: sa.ColumnElement[bool]) -> Sequence[sa.RowMapping]:
    query = jobs.select().where(which).order_by(jobs.c.id).with_for_update()
    return connection.execute(query).mappings().all()
