"""A row's streak of failed crawls, and what recovery does about it. Times are the ledger's."""

import re
import zlib
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple, Self

from plg_crawler_assets.domain.failure_reasons import without_urls
from plg_crawler_assets.domain.time import micros
from plg_crawler_assets.settings import Settings

# A streak ends after this long with no failure. Counted from the last retry too, or a wait of
# over a week would start the count again for ever.
QUIET_WEEK = micros(7 * 86_400)


class Streak(NamedTuple):
    """Its fields are the columns of `plg_sync_failures`."""

    first_failed_at: int
    failed_at: int
    noted_at: int
    waiting_since: int | None
    retries: int
    skipped_by: int | None
    message: str | None


class Failure(NamedTuple):
    """One that marks its row, with what the row has been through."""

    at: int
    message: str | None
    was_error: bool  # the row's crawl_status when it came
    was_success: bool
    last_success: int | None
    target_changed_at: int | None


class Step(StrEnum):
    OFF = auto()
    NOT_PULLED = auto()  # the row is Error by no failure of ours, so its reason is unknown
    RETRYING = auto()
    SKIPPED = auto()
    GAVE_UP = auto()
    WAITING = auto()


@dataclass(frozen=True)
class Recovery:
    waits: tuple[int, ...]  # before each retry
    skip: str

    @classmethod
    def of(cls, settings: Settings) -> Self:
        waits = tuple(micros(minutes * 60) for minutes in settings.plg_recrawl_after_minutes)
        return cls(waits, settings.plg_recrawl_skip)

    @cached_property
    def skip_checksum(self) -> int:
        """Stored on a streak that the regex matched, since SQL cannot run it."""
        return zlib.crc32(self.skip.encode())

    def skips(self, message: str | None) -> bool:
        """A 404 in a URL is no status."""
        return re.search(self.skip, without_urls(message or "")) is not None

    def after(self, streak: Streak | None, failure: Failure, now: int) -> Streak:
        """A retry is spent when it is made, so failures that come during a wait change nothing."""
        if streak is None or _has_ended(streak, failure, now):
            streak = Streak(failure.at, failure.at, now, now, 0, None, None)
        message = failure.message if failure.at >= streak.failed_at else streak.message
        return Streak(
            first_failed_at=min(streak.first_failed_at, failure.at),
            failed_at=max(streak.failed_at, failure.at),
            noted_at=now,
            waiting_since=(failure.was_error and streak.waiting_since) or now,
            retries=streak.retries,
            skipped_by=self.skip_checksum if self.skips(message) else None,
            message=message,
        )

    def next_step(self, streak: Streak | None, *, is_error: bool) -> tuple[Step, int | None]:
        """For a failing row; with the time of the next retry, if one is to come."""
        if streak and (streak.waiting_since is None or not is_error):
            return Step.RETRYING, None
        if not self.waits:
            return Step.OFF, None
        if streak is None or streak.waiting_since is None:
            return Step.NOT_PULLED, None
        if streak.retries >= len(self.waits):
            return Step.GAVE_UP, None
        if self.skips(streak.message):
            return Step.SKIPPED, None
        return Step.WAITING, streak.waiting_since + self.waits[streak.retries]


def _has_ended(streak: Streak, failure: Failure, now: int) -> bool:
    return (
        failure.was_success
        or (failure.last_success or 0) > streak.first_failed_at
        or (failure.target_changed_at or 0) > streak.noted_at
        or now - streak.noted_at >= QUIET_WEEK
    )
