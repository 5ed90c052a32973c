"""Failures and successes that PLG reports, and which of them still count."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from plg_crawler_assets.domain.models import Member, StoredSet

# For items that PLG reports late, or that its paging skips.
WINDOW_OVERLAP = timedelta(hours=24)
_CLOCK_SKEW = timedelta(minutes=1)


class CrawlResult(NamedTuple):
    config_id: int
    at: datetime
    reason: str | None = None


class ResultPage(NamedTuple):
    results: list[CrawlResult]
    has_next: bool


class Verdict(IntEnum):
    """The numbers are stored, so they never change."""

    OPEN = 0
    APPLIED = 1
    SUPERSEDED = 2
    OLD_TARGET = 3


def pull_window(last_complete: datetime | None, now: datetime) -> tuple[datetime, datetime]:
    """In whole seconds, rounded outwards, since not every server reads fractions."""
    start = min(last_complete or now, now) - WINDOW_OVERLAP
    return start.replace(microsecond=0), now.replace(microsecond=0) + timedelta(seconds=1)


def judge(
    at: datetime,
    *,
    failed: bool,
    last_opposite: datetime | None,
    target_changed: datetime | None,
    settled: datetime | None = None,
) -> Verdict:
    """Whether a result marks its row. Of a failure and a success at one time, the failure does.

    `settled` is the cut-over, for a row that is Success: the old commands saw to what came before.
    """
    if target_changed and at < target_changed - _CLOCK_SKEW:
        return Verdict.OLD_TARGET
    if failed and settled and at < settled:
        return Verdict.SUPERSEDED
    if last_opposite and (last_opposite > at or (last_opposite == at and not failed)):
        return Verdict.SUPERSEDED
    return Verdict.APPLIED


@dataclass(frozen=True)
class PullReport:
    start: datetime
    end: datetime
    failures: int
    successes: int
    unknown_configs: int  # failures that wait for a row to hold their config
    stored: StoredSet
    problem: str | None = None  # why the pull is not complete; what it did read is stored


@dataclass
class MarkReport:
    errors: int = 0  # failures applied
    successes: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by verdict
    preview: list[Member] = field(default_factory=list)
