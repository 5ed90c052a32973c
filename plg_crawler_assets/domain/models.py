"""Plain values: what is sent for a row, what became of it, and what a pass reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Outcome, Reason


class SendingCodes(NamedTuple):
    not_sent: int
    sent: int
    error: int


class CrawlCodes(NamedTuple):
    new: int
    crawling: int
    success: int
    error: int


@dataclass(frozen=True)
class StatusCodes:
    sending: SendingCodes
    crawl: CrawlCodes
    active: tuple[int, ...]

    def sending_name(self, code: int | None) -> str:
        return _name(code, self.sending, ("NotSent", "Sent", "Error"))

    def crawl_name(self, code: int | None) -> str:
        return _name(code, self.crawl, ("New", "Crawling", "Success", "Error"))


def _name(code: int | None, codes: tuple[int, ...], names: tuple[str, ...]) -> str:
    if code in codes:
        return names[codes.index(code)]
    return f"unknown ({'NULL' if code is None else code})"


class Values(NamedTuple):
    """The same shape for every data type. The first three are the target."""

    term: str | None
    kind: str | None
    mall_id: int | None
    schedule_id: int | None
    schedule_priority: int | None
    active: bool

    def named(self, data_type: DataType) -> dict[str, object]:
        """Under the names that the console and PLG use."""
        return dict(zip(value_names(data_type), _without_unused(self, data_type), strict=True))


def values_of(columns: Sequence[Any]) -> Values | None:
    """From the six columns of a query; None where `active` is NULL, which means no values."""
    return None if columns[5] is None else Values._make([*columns[:5], bool(columns[5])])


def changed_fields(old: Values | None, new: Values, data_type: DataType) -> dict[str, list[object]]:
    """Each field that differs, with its old and its new value."""
    before, after = old.named(data_type) if old else {}, new.named(data_type)
    return {name: [was, after[name]] for name, was in before.items() if was != after[name]}


def value_names(data_type: DataType) -> tuple[str, ...]:
    return (*data_type.target_columns, "schedule_id", "schedule_priority", "active")


def _without_unused(values: Values, data_type: DataType) -> tuple[object, ...]:
    return values if data_type.kind_column else (values.term, *values[2:])


class Intent(NamedTuple):
    """One row of a request, as the ledger recorded it. Flat, since a pass makes millions."""

    key: int  # of the ledger's entry: the row's id, unless the config is one that it gave up
    row_id: int
    config_id: int | None
    pausing: bool
    term: str | None
    kind: str | None
    mall_id: int | None
    schedule_id: int | None
    schedule_priority: int | None
    active: bool
    lost_passes: int = 0  # how many have left its outcome unknown since it was last accepted

    @property
    def values(self) -> Values:
        return Values(*self[4:9], bool(self.active))


def flaw(intent: Intent, data_type: DataType) -> str | None:
    """Why no request could carry this row. Whether its values make sense is for PLG to say."""
    if intent.term is None:
        return f"{data_type.term_column} is NULL"
    if intent.mall_id is None:
        return "mall_id is NULL"
    if intent.kind is None and data_type.kind_column:
        return f"{data_type.kind_column} is NULL"
    try:
        f"{intent.term}{intent.kind}".encode()
    except UnicodeEncodeError:
        return f"{data_type.term_column} is not valid UTF-8"
    return None


class RowResult(NamedTuple):
    intent: Intent
    outcome: Outcome
    config_id: int | None = None
    message: str | None = None
    doubted: bool = False  # an earlier try had an unknown outcome, and may still land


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
    examples: dict[Outcome, list[RowResult]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.accepted + self.refused + self.not_found + self.unknown + self.unsent

    def count(self, outcome: Outcome, results: list[RowResult]) -> None:
        name = outcome.name.lower()
        setattr(self, name, getattr(self, name) + len(results))
        if outcome is Outcome.ACCEPTED:
            self.paused += sum(result.intent.pausing for result in results)
        examples = self.examples.setdefault(outcome, [])
        examples += results[: PREVIEW_ROWS - len(examples)]
