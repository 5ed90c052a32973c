"""What each step of a pass tells its caller."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from plg_crawler_assets.domain.outcomes import Fate, Outcome
from plg_crawler_assets.domain.reasons import Reason
from plg_crawler_assets.domain.values import Values

PREVIEW_ROWS = 10


class Member(NamedTuple):
    """A row of a set, with the values that would be sent for it now."""

    row_id: int
    config_id: int | None
    reason: Reason
    values: Values
    crawled_at: datetime | None = None  # these two only in the set of failed crawls
    message: str | None = None


@dataclass(frozen=True)
class StoredSet:
    by_reason: dict[Reason, int]
    preview: list[Member]

    @property
    def size(self) -> int:
        return sum(self.by_reason.values())


@dataclass
class SendReport:
    """`problem` says why the pass did not run to its end; None means that it did."""

    accepted: int = 0
    paused: int = 0  # of those accepted, the configs that no row needs any more
    refused: int = 0
    not_found: int = 0
    forgotten: int = 0
    unknown: int = 0
    parked: int = 0
    unsent: int = 0
    requests: int = 0
    seconds: float = 0
    problem: str | None = None
    cut_short: str | None = None  # an operator paused syncing meanwhile, which is no fault
    examples: dict[Fate, list[Outcome]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.accepted + self.refused + self.not_found + self.unknown + self.unsent

    def count(self, fate: Fate, outcomes: list[Outcome]) -> None:
        name = fate.name.lower()
        setattr(self, name, getattr(self, name) + len(outcomes))
        if fate is Fate.ACCEPTED:
            self.paused += sum(outcome.intent.pausing for outcome in outcomes)
        examples = self.examples.setdefault(fate, [])
        examples += outcomes[: PREVIEW_ROWS - len(examples)]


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
