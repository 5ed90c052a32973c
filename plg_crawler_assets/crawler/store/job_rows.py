"""A job as a row, and a row as a job."""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.crawler.jobs.direct import DirectTarget
from plg_crawler_assets.crawler.jobs.rules import Job, Order
from plg_crawler_assets.crawler.jobs.states import State
from plg_crawler_assets.crawler.sources.plan import Target


def job_from(row: sa.RowMapping) -> Job:
    where = (row["mall_id"], row["target"])
    target = Target(row["data_type"], *where) if row["data_type"] else DirectTarget(*where)
    order = Order(target, row["schedule_id"], row["priority"], row["active"], row["host"])
    return Job(
        order,
        State(row["state"]),
        row["next_run_at"],
        row["retry_count"],
        row["last_run_at"],
        row["content_hash"],
        timedelta(seconds=row["interval_seconds"]) if row["interval_seconds"] else None,
    )


def columns_of(job: Job, now: datetime) -> dict[str, Any]:
    order = job.order
    return {
        "data_type": order.target.data_type,
        "mall_id": order.target.mall_id,
        "host": order.host,
        "target": order.target.values,
        "schedule_id": order.schedule_id,
        "priority": order.priority,
        "active": order.active,
        "state": job.state.value,
        "queue": _queue(job, now),
        "next_run_at": job.next_run_at,
        "retry_count": job.retry_count,
        "content_hash": job.content_hash,
        "interval_seconds": job.adapted_interval.total_seconds() if job.adapted_interval else None,
        "updated_at": now,
    }


def _queue(job: Job, now: datetime) -> str | None:
    if job.next_run_at is None or not job.order.active:
        return None
    if job.state in (State.PENDING, State.SCHEDULED):
        return "ready" if job.next_run_at <= now else "waiting"
    return "waiting" if job.state is State.FAILED else None
