"""What becomes of a job when its config changes or its run ends. Pure functions."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from plg_crawler_assets.crawler.jobs.states import State, change
from plg_crawler_assets.crawler.sources.plan import Target

MAX_RETRIES = 5
MAX_BACKOFF_FACTOR = 60


@dataclass(frozen=True, slots=True)
class Order:
    """What a config asks for."""

    target: Target
    schedule_id: int | None
    priority: int
    active: bool


@dataclass(frozen=True, slots=True)
class Job:
    order: Order
    state: State
    next_run_at: datetime | None
    retry_count: int = 0
    last_run_at: datetime | None = None

    def moved(self, state: State, next_run_at: datetime | None) -> "Job":
        return replace(self, state=change(self.state, state), next_run_at=next_run_at)


@dataclass(frozen=True, slots=True)
class Fault:
    reason: str
    may_pass: bool
    retry_after: float = 0


class Outcome(StrEnum):
    """How a run ended. Only the first two are reported to the pipeline."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"
    RETRIED = "retried"
    SUPERSEDED = "superseded"
    INTERRUPTED = "interrupted"


def created(order: Order, now: datetime) -> Job:
    return Job(order, State.PENDING if order.active else State.PAUSED, now)


def updated(job: Job, order: Order, interval: timedelta | None, now: datetime) -> Job:
    """The job under a new order. A running one takes it up at its run's end."""
    old, job = job.order, replace(job, order=order)
    if job.state in (State.RUNNING, State.CANCELLED):
        return job
    if job.state is State.FAILED:
        job = replace(job.moved(State.PENDING, now), retry_count=0)
    elif order.target != old.target:
        job = replace(_due(job, now), retry_count=0)
    elif order.schedule_id != old.schedule_id and job.last_run_at and _is_resting(job, now):
        job = _due(job, job.last_run_at + interval if interval else now)
    return _heeding_active(job)


def after_run(
    job: Job,
    crawled: Target,
    fault: Fault | None,
    interval: timedelta | None,
    retry_base_seconds: float,
    now: datetime,
) -> tuple[Job, Outcome]:
    if job.order.target != crawled:
        # Reported now, the old target's result would be taken for the new one's.
        return replace(handed_back(job, now), retry_count=0), Outcome.SUPERSEDED
    next_interval = now + interval if interval else None
    if fault is None:
        job = job.moved(State.SCHEDULED if interval else State.COMPLETED, next_interval)
        return _heeding_active(replace(job, retry_count=0)), Outcome.SUCCEEDED
    if not fault.may_pass or job.retry_count >= MAX_RETRIES:
        return job.moved(State.FAILED, next_interval), Outcome.FAILED
    backoff = retry_base_seconds * min(2**job.retry_count, MAX_BACKOFF_FACTOR)
    job = job.moved(State.SCHEDULED, now + timedelta(seconds=max(backoff, fault.retry_after)))
    return _heeding_active(replace(job, retry_count=job.retry_count + 1)), Outcome.RETRIED


def handed_back(job: Job, now: datetime) -> Job:
    """A run that was cut short is due again at once, and costs no retry."""
    return _heeding_active(job.moved(State.SCHEDULED, now))


def _is_resting(job: Job, now: datetime) -> bool:
    """Its last run succeeded, and no other is due."""
    return job.retry_count == 0 and (job.next_run_at is None or job.next_run_at > now)


def _due(job: Job, when: datetime) -> Job:
    if job.state is State.COMPLETED:
        return job.moved(State.SCHEDULED, when)
    return replace(job, next_run_at=when)


def _heeding_active(job: Job) -> Job:
    if job.order.active and job.state is State.PAUSED:
        return job.moved(State.SCHEDULED if job.last_run_at else State.PENDING, job.next_run_at)
    if not job.order.active and job.state in (State.PENDING, State.SCHEDULED):
        return job.moved(State.PAUSED, job.next_run_at)
    return job
