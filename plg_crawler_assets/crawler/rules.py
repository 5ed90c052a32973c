"""How a job changes with its config, the end of a run, or an operator's action. No I/O."""

from dataclasses import replace
from datetime import datetime, timedelta

from plg_crawler_assets.crawler.models import (
    Action,
    AnyTarget,
    Fault,
    IllegalChangeError,
    Job,
    JobSpec,
    Outcome,
    State,
)

MAX_RETRIES = 5
MAX_BACKOFF_FACTOR = 60
MAX_STRETCH = timedelta(hours=24)


def created(spec: JobSpec, now: datetime) -> Job:
    return Job(spec, State.PENDING if spec.active else State.PAUSED, now)


def updated(job: Job, spec: JobSpec, interval: timedelta | None, now: datetime) -> Job:
    """The job under a new spec. A running one takes it up at its run's end."""
    old, job = job.spec, replace(job, spec=spec)
    if (spec.target, spec.schedule_id) != (old.target, old.schedule_id):
        job = replace(job, content_hash=None, adapted_interval=None)
    if job.state in (State.RUNNING, State.CANCELLED):
        return job
    if job.state is State.FAILED:
        job = _restarted(job, now)
    elif spec.target != old.target:
        job = replace(_due(job, now), retry_count=0)
    elif spec.schedule_id != old.schedule_id and job.last_run_at and _is_idle(job, now):
        job = _due(job, job.last_run_at + interval if interval else now)
    return _paused_or_resumed(job)


def after_action(job: Job, action: Action, now: datetime) -> Job:
    """Raises IllegalChangeError. A running job is paused from its run's end."""
    running = job.state is State.RUNNING
    match action:
        case Action.CANCEL:
            return job.moved(State.CANCELLED, None)
        case Action.PAUSE:
            job = _with_active(job, False)
            return job if running else job.moved(State.PAUSED, job.next_run_at)
        case Action.RESUME if job.state is State.PAUSED or (running and not job.spec.active):
            return _paused_or_resumed(_with_active(job, True))
        case Action.RETRY if job.state is State.FAILED:
            return _paused_or_resumed(_restarted(job, now))
        case Action.RUN if job.state in (State.PENDING, State.SCHEDULED, State.COMPLETED):
            return _paused_or_resumed(_due(job, min(job.next_run_at or now, now)))
    needed = {Action.RESUME: State.PAUSED, Action.RETRY: State.FAILED, Action.RUN: State.SCHEDULED}
    raise IllegalChangeError(f"{action} is for a {needed[action]} job, and this one is {job.state}")


def adapted(job: Job, content_hash: str, interval: timedelta | None) -> Job:
    """After a run that succeeded. `interval` is the schedule's own; None turns adapting off."""
    if interval is None:
        return replace(job, content_hash=None, adapted_interval=None) if job.content_hash else job
    if content_hash == job.content_hash:
        doubled = 2 * max(job.adapted_interval or interval, interval)
        interval = min(doubled, max(MAX_STRETCH, interval))
    return replace(job, content_hash=content_hash, adapted_interval=interval)


def after_run(
    job: Job,
    crawled: AnyTarget,
    fault: Fault | None,
    interval: timedelta | None,
    retry_base_seconds: float,
    now: datetime,
) -> tuple[Job, Outcome]:
    if job.spec.target != crawled:
        # Reported now, the old target's result would be taken for the new one's.
        return replace(handed_back(job, now), retry_count=0), Outcome.SUPERSEDED
    if fault is None:
        interval = job.adapted_interval or interval
    next_interval = now + interval if interval else None
    if fault is None:
        job = job.moved(State.SCHEDULED if interval else State.COMPLETED, next_interval)
        job = replace(job, retry_count=0) if job.retry_count else job
        return _paused_or_resumed(job), Outcome.SUCCEEDED
    if not fault.retryable or job.retry_count >= MAX_RETRIES:
        return job.moved(State.FAILED, next_interval), Outcome.FAILED
    backoff = retry_base_seconds * min(2**job.retry_count, MAX_BACKOFF_FACTOR)
    job = job.moved(State.SCHEDULED, now + timedelta(seconds=max(backoff, fault.retry_after)))
    return _paused_or_resumed(replace(job, retry_count=job.retry_count + 1)), Outcome.RETRIED


def handed_back(job: Job, now: datetime) -> Job:
    """A run that was cut short is due again at once, and costs no retry."""
    return _paused_or_resumed(job.moved(State.SCHEDULED, now))


def _restarted(job: Job, now: datetime) -> Job:
    return replace(job.moved(State.PENDING, now), retry_count=0)


def _with_active(job: Job, active: bool) -> Job:
    return replace(job, spec=replace(job.spec, active=active))


def _is_idle(job: Job, now: datetime) -> bool:
    """Its last run succeeded, and no other is due."""
    return job.retry_count == 0 and (job.next_run_at is None or job.next_run_at > now)


def _due(job: Job, when: datetime) -> Job:
    if job.state is State.COMPLETED:
        return job.moved(State.SCHEDULED, when)
    return replace(job, next_run_at=when)


def _paused_or_resumed(job: Job) -> Job:
    if job.spec.active and job.state is State.PAUSED:
        return job.moved(State.SCHEDULED if job.last_run_at else State.PENDING, job.next_run_at)
    if not job.spec.active and job.state in (State.PENDING, State.SCHEDULED):
        return job.moved(State.PAUSED, job.next_run_at)
    return job
