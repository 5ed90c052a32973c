"""The values that the crawler's parts pass to each other. No I/O."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

from plg_crawler_assets.crawler.fetch.failures import FetchError

_SORTED = json.JSONEncoder(sort_keys=True)


@dataclass(frozen=True, slots=True)
class Target:
    data_type: str
    mall_id: int
    values: dict[str, str]


@dataclass(frozen=True, slots=True)
class DirectTarget:
    """With no data type, its runs stay out of the lists that the pipeline pulls."""

    data_type: ClassVar[None] = None

    mall_id: int
    values: dict[str, str]
    """`url`, and perhaps `read_as`: the data type whose selectors apply."""


AnyTarget = Target | DirectTarget


class State(StrEnum):
    PENDING = "pending"
    SCHEDULED = "scheduled"
    PAUSED = "paused"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


_NEXT: dict[State, set[State]] = {
    State.PENDING: {State.SCHEDULED, State.RUNNING, State.PAUSED, State.CANCELLED},
    State.SCHEDULED: {State.RUNNING, State.PAUSED, State.CANCELLED},
    State.PAUSED: {State.SCHEDULED, State.PENDING, State.CANCELLED},
    State.RUNNING: {State.COMPLETED, State.FAILED, State.SCHEDULED, State.PAUSED, State.CANCELLED},
    State.COMPLETED: {State.SCHEDULED},
    State.FAILED: {State.PENDING, State.SCHEDULED},
    State.CANCELLED: set(),
}


class IllegalChangeError(Exception):
    pass


def change(old: State, new: State) -> State:
    """Return `new`, if a job may go there from `old`."""
    if new not in _NEXT[old]:
        raise IllegalChangeError(f"a {old} job cannot become {new}")
    return new


@dataclass(frozen=True, slots=True)
class JobSpec:
    """What a config, or whoever made a direct job, asks for."""

    target: AnyTarget
    schedule_id: int | None
    priority: int
    active: bool
    host: str = ""
    """Where its runs start, which decides whose slots it shares; see `Plan.slots_host`."""


@dataclass(frozen=True, slots=True)
class Job:
    spec: JobSpec
    state: State
    next_run_at: datetime | None
    retry_count: int = 0
    last_run_at: datetime | None = None
    content_hash: str | None = None
    adapted_interval: timedelta | None = None

    def moved(self, state: State, next_run_at: datetime | None) -> "Job":
        return replace(self, state=change(self.state, state), next_run_at=next_run_at)


@dataclass(frozen=True, slots=True)
class Fault:
    reason: str
    retryable: bool
    retry_after: float = 0


class Outcome(StrEnum):
    """How a run ended. Only the first two are reported to the pipeline."""

    SUCCEEDED = "succeeded"
    FAILED = "failed"
    RETRIED = "retried"
    SUPERSEDED = "superseded"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"


class Action(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    CANCEL = "cancel"
    RETRY = "retry"
    RUN = "run"


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    url: str
    source_name: str
    title: str
    raw_text: str
    raw_html: str
    meta_description: str | None
    open_graph: dict[str, str]
    canonical_url: str | None
    json_ld_data: list[Any]
    word_count: int
    crawled_at: datetime


Fields = dict[str, str | int | float | None]


@dataclass(frozen=True, slots=True)
class Visit:
    document: Document
    records: list[Fields]
    follow: list[str]
    others: list[str]
    """The rest of its links in scope, if the source has a frontier."""
    depth: int
    is_empty: bool = False
    """It has no items, and does not say that it should have none."""


class ExtractedRecord(NamedTuple):
    url: str
    fields: Fields


@dataclass
class Result:
    pages: int = 0
    records: list[ExtractedRecord] = field(default_factory=list)
    fault: Fault | None = None
    content_hash: str = ""
    empty_pages: list[str] = field(default_factory=list)
    """The run fails after all if the target's last good run found items on one of these."""
    ends_empty: bool = False

    def add(self, visit: Visit) -> None:
        document, found = visit.document, visit.records
        self.pages += 1
        self.ends_empty = visit.is_empty
        if visit.is_empty:
            self.empty_pages.append(document.url)
        self.records += (ExtractedRecord(document.url, fields) for fields in found)
        # Where fields are picked, the rest of the page, with its clocks and adverts, is no change.
        content = found if any(found) else document.raw_text
        chained = _SORTED.encode([self.content_hash, content])
        self.content_hash = hashlib.sha256(chained.encode()).hexdigest()


class Link(NamedTuple):
    url: str
    depth: int
    source_name: str = ""
    via: str = ""
    """The URLs that redirected to it, with spaces between."""
    tries: int = 0


class LinkResult(NamedTuple):
    link: Link
    error: FetchError | None = None
    retry_seconds: float | None = None
    """None if the link is finished with."""
