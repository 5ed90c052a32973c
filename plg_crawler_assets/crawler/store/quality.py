"""What the checks ask of the results: whether they keep arriving, and whether fields are filled."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from plg_crawler_assets.contract_views import Arrival, NullRise, ViewPage
from plg_crawler_assets.crawler.sources.model import Sources
from plg_crawler_assets.crawler.sources.plan import interval_of
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.expiry import NULLS_WINDOW
from plg_crawler_assets.crawler.store.results import NEWEST_RECORDS, RecordFilter
from plg_crawler_assets.crawler.store.schema import jobs, latest, null_shifts


@dataclass(frozen=True)
class Quality:
    database: Database

    def arrivals(
        self, choice: RecordFilter, after: int, limit: int, sources: Sources, now: datetime
    ) -> ViewPage[Arrival]:
        """Of every job, in the order of their ids. One with no schedule is never late."""
        query = (
            sa.select(jobs.c.id, jobs.c.schedule_id, jobs.c.interval_seconds, jobs.c.created_at)
            .add_columns(latest.c.crawled_at)
            .outerjoin_from(jobs, latest)
            .where(*choice.conditions(jobs), jobs.c.id > after)
            .order_by(jobs.c.id)
        )
        rows, found = self.database.rows(query.limit(limit + 1)), []
        for row in rows[:limit]:
            adapted = timedelta(seconds=row["interval_seconds"] or 0)
            interval = adapted or interval_of(sources, row["schedule_id"])
            silence = now - (row["crawled_at"] or row["created_at"])
            late = interval is not None and silence > 2 * interval
            found.append(Arrival(job_id=row["id"], last_good_at=row["crawled_at"], late=late))
        return ViewPage[Arrival](data=found, has_next=len(rows) > limit)

    def null_rises(self, choice: RecordFilter, now: datetime) -> list[NullRise]:
        """Largest first. A rise stands until it is undone, however many runs follow it."""
        ours = (*choice.conditions(jobs), jobs.c.active)
        crawled = sa.select(jobs.c.mall_id, sa.func.count()).join_from(jobs, latest).where(*ours)
        shifts = (
            sa.select(jobs.c.mall_id, null_shifts.c.field, jobs.c.id, null_shifts.c.rise)
            .join_from(null_shifts, jobs)
            .where(*ours, null_shifts.c.crawled_at >= now - NULLS_WINDOW)
            .order_by(null_shifts.c.id.desc())
        )
        by_field = defaultdict(list)
        with self.database.read() as connection:
            for mall_id, field, job_id, rise in connection.execute(shifts):
                by_field[mall_id, field].append((job_id, rise))
            sizes = dict(connection.execute(crawled.group_by(jobs.c.mall_id)).all())
        found = []
        for (mall_id, field), newest_first in by_field.items():
            total, job_ids = _largest_rise(newest_first)
            if total and mall_id in sizes:
                rise = total / sizes[mall_id]
                found.append(NullRise(mall_id=mall_id, field=field, rise=rise, job_ids=job_ids))
        return sorted(found, key=lambda each: -each.rise)


def _largest_rise(newest_first: list[tuple[int, float]]) -> tuple[float, list[int]]:
    """From whichever earlier moment had the fewest nulls, with the jobs that added most."""
    total, largest, count = 0.0, 0.0, 0
    for seen, (_, rise) in enumerate(newest_first, 1):
        total = round(total + rise, 9)
        if total > largest:
            largest, count = total, seen
    by_job = defaultdict[int, float](float)
    for job_id, rise in newest_first[:count]:
        by_job[job_id] += rise
    risen = sorted((each for each in by_job if by_job[each] > 0), key=lambda each: -by_job[each])
    return largest, risen[:NEWEST_RECORDS]
