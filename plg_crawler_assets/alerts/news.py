"""What the sensor tells, and in which words. No I/O: it keeps the `Memory` and delivers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import Field

from plg_crawler_assets.alerts.outbox import Alert, Outbox
from plg_crawler_assets.domain.time import span

# Failures within this time of each other count as one outage.
QUIET_SECONDS = 3600
_CAUSE_CHARACTERS = 400


@dataclass(frozen=True)
class FailedRun:
    """A job whose work for a data type has not been done since it last failed."""

    subject: str
    at: float
    cause: str


@dataclass(frozen=True)
class Checked:
    """A check's latest result."""

    name: str
    at: float
    problem: str | None
    warns_only: bool = False
    follows_outages: bool = False  # it fails in any long one, which is no news


class Memory(Outbox):
    failing_jobs: list[str] = Field(default_factory=list)
    outage_began: float = 0
    last_failure: float = 0
    outage_ended: float = 0
    last_told: float = 0  # of failing runs
    relapsed: bool = False  # the outage began soon after the last one ended
    failing_checks: list[str] = Field(default_factory=list)  # those that have been told of
    prices_run: str | None = None  # the last run after which prices were looked at


def take_note(
    memory: Memory, failures: Sequence[FailedRun], checks: Sequence[Checked], now: float
) -> None:
    """Add to `unsent` what has changed. With that full, changes wait until it has room."""
    if memory.has_room:
        news = (_of_runs(memory, failures, now), _of_checks(memory, checks, now))
        memory.unsent += filter(None, news)


def _of_runs(memory: Memory, failures: Sequence[FailedRun], now: float) -> Alert | None:
    if not failures:
        return _recovery(memory, now)
    known, memory.failing_jobs = memory.failing_jobs, [each.subject for each in failures]
    # What still stands failed after a quiet time may be paused, or switched off.
    quiet = now - memory.last_failure > QUIET_SECONDS
    memory.last_failure = max(memory.last_failure, *(each.at for each in failures))
    new = [each for each in failures if each.subject not in known]
    if not known:
        memory.outage_began = min(each.at for each in failures)
        memory.relapsed = bool(memory.outage_ended) and now - memory.outage_ended <= QUIET_SECONDS
    elif not quiet:
        old_kinds = {_kind(each) for each in failures if each.subject in known}
        may_add = bool(old_kinds) and now - memory.last_told > QUIET_SECONDS
        new = [each for each in new if may_add and _kind(each) not in old_kinds]
    if not new:
        return None
    memory.last_told = now
    lines = by_cause({each.subject: each.cause for each in new})
    until = "none has failed for an hour" if memory.relapsed else "all have succeeded again"
    lines.append(f"Other runs may fail too. You will be told when {until}.")
    return Alert(headline="Runs are failing", lines=lines, at=now)


def by_cause(causes: Mapping[str, str]) -> list[str]:
    """A line for each cause, which names all that failed of it."""
    subjects: dict[str, list[str]] = {}
    for subject, cause in causes.items():
        subjects.setdefault(cause[:_CAUSE_CHARACTERS], []).append(subject)
    return [f"{', '.join(alike)}: {cause}" for cause, alike in subjects.items()]


def _recovery(memory: Memory, now: float) -> Alert | None:
    """After a relapse it waits, or a PLG that fails every other run would flood the channel."""
    if not memory.failing_jobs or (memory.relapsed and now - memory.last_failure <= QUIET_SECONDS):
        return None
    memory.failing_jobs, memory.outage_ended = [], now
    lasted = f"The first failure was {span(now - memory.outage_began)} ago."
    return Alert(headline="Runs succeed again", lines=[lasted], at=now, good_news=True)


def _kind(failure: FailedRun) -> str:
    """Its cause, less the counts and ids that differ from run to run."""
    return re.sub(r"\S*\d\S*", "", failure.cause)


def _of_checks(memory: Memory, checks: Sequence[Checked], now: float) -> Alert | None:
    outage = bool(memory.failing_jobs) and now - memory.last_failure <= QUIET_SECONDS
    told = set(memory.failing_checks)
    began = [
        each
        for each in checks
        if each.problem and each.name not in told
        if not (each.follows_outages and (outage or each.at <= memory.outage_ended))
    ]
    ended = [each.name for each in checks if not each.problem and each.name in told]
    memory.failing_checks = sorted(told.union(each.name for each in began).difference(ended))
    lines = [
        f"{each.name} {'warns' if each.warns_only else 'fails'}: {each.problem}" for each in began
    ]
    lines += [f"{name} passes again" for name in ended]
    headline = "Checks are failing" if began else "Checks pass again"
    return Alert(headline=headline, lines=lines, at=now, good_news=not began) if lines else None
