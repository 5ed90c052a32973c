"""A job as a row, and a row as a job."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from plg_crawler_assets.crawler.jobs.rules import Job, Order
from plg_crawler_assets.crawler.jobs.states import State
from plg_crawler_assets.crawler.sources.plan import Target


def job_from(row: sa.RowMapping) -> Job:
    target = Target(row["data_type"], row["mall_id"], row["target"])
    order = Order(target, row["schedule_id"], row["priority"], row["active"])
    state = State(row["state"])
    return Job(order, state, row["next_run_at"], row["retry_count"], row["last_run_at"])


def columns_of(job: Job, now: datetime) -> dict[str, Any]:
    order = job.order
    return {
        "data_type": order.target.data_type,
        "mall_id": order.target.mall_id,
        "target": order.target.values,
        "schedule_id": order.schedule_id,
        "priority": order.priority,
        "active": order.active,
        "state": job.state.value,
        "queue": _queue(job, now),
        "next_run_at": job.next_run_at,
        "retry_count": job.retry_count,
        "updated_at": now,
    }


def _queue(job: Job, now: datetime) -> str | None:
    if job.next_run_at is None or not job.order.active:
        return None
    if job.state in (State.PENDING, State.SCHEDULED):
        return "ready" if job.next_run_at <= now else "waiting"
    return "waiting" if job.state is State.FAILED else None
