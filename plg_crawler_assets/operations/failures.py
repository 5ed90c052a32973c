"""`failures`: the rows whose crawl is failing now, and why. Reads only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from plg_crawler_assets.console_db import failing
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.failure_reasons import without_ids, without_urls
from plg_crawler_assets.domain.identifiers import require_id
from plg_crawler_assets.domain.models import is_readable
from plg_crawler_assets.domain.time import moment
from plg_crawler_assets.operations.files import write_csv

_EXAMPLES = 5


@dataclass
class FailureGroup:
    data_type: str
    mall_id: int | None
    reason: str
    rows: int = 0
    since: datetime | None = None  # the earliest failure that no success has followed
    example_row_ids: list[int] = field(default_factory=list)


class FailingRow(NamedTuple):
    data_type: str
    row_id: int
    config_id: int | None
    mall_id: int | None
    target: str | None
    reason: str  # as its group has it
    message: str | None  # as PLG gave it
    since: datetime | None
    failed_at: datetime | None
    recovery: str
    retries: int
    next_retry_at: datetime | None


def failure_groups(
    console: Console, data_types: Sequence[DataType], mall_id: int | None = None
) -> list[FailureGroup]:
    """By data type, mall and reason, largest first."""
    views = _views(console, data_types, mall_id)
    groups = [group for view in views for group in _groups(view, mall_id).values()]
    return sorted(groups, key=lambda group: -group.rows)


def failing_rows(
    console: Console, data_types: Sequence[DataType], mall_id: int | None = None
) -> Iterator[FailingRow]:
    for view in _views(console, data_types, mall_id):
        groups = _groups(view, mall_id)
        for row, streak in failing.failing_rows(view, mall_id):
            message = streak.message if streak else None
            text = _text(message, pulled=streak is not None)
            config_id, mall = _number(row.config_id), _number(row.mall_id)
            group = groups.get((mall, _kind(text)))
            step, due = view.recovery.next_step(streak, is_error=row.is_error)
            yield FailingRow(
                *(view.data_type.name, row.row_id, config_id, mall, row.term),
                reason=group.reason if group else text,
                message=message,
                since=moment(row.first_failed_at),
                failed_at=moment(row.failed_at),
                recovery=step.value,
                retries=streak.retries if streak else 0,
                next_retry_at=moment(due),
            )


def export_failing(
    console: Console, data_types: Sequence[DataType], mall_id: int | None, path: Path
) -> int:
    return write_csv(path, FailingRow._fields, failing_rows(console, data_types, mall_id))


def summarise_failures(groups: Sequence[FailureGroup]) -> str:
    rows = sum(group.rows for group in groups)
    return f"Rows whose crawl is failing: {rows:,}." if rows else "No crawl is failing."


def _views(console: Console, data_types: Sequence[DataType], mall_id: int | None) -> list[RowView]:
    if mall_id is not None:
        require_id(mall_id)
    require_ready(console, data_types)
    return [RowView(console, each) for each in data_types]


def _groups(view: RowView, only_mall: int | None) -> dict[tuple[int | None, str], FailureGroup]:
    groups: dict[tuple[int | None, str], FailureGroup] = {}
    earliest: dict[tuple[int | None, str], int] = {}
    for row_id, mall, since, message in failing.failure_reasons(view, only_mall):
        mall_id, text = _number(mall), _text(message, pulled=since is not None)
        key = (mall_id, _kind(text))
        group = groups.get(key) or groups.setdefault(
            key, FailureGroup(view.data_type.name, mall_id, text)
        )
        group.rows += 1
        if text != group.reason:  # numbers are hidden only where they differ
            group.reason = key[1]
        if len(group.example_row_ids) < _EXAMPLES:
            group.example_row_ids.append(row_id)
        if since is not None:
            earliest[key] = min(since, earliest.get(key, since))
    for key, since in earliest.items():
        groups[key].since = moment(since)
    return groups


def _number(value: int | None) -> int | None:
    """None for a value of the console's that is no whole number, which `explain` names."""
    return value if is_readable(value) else None


def _text(message: str | None, *, pulled: bool) -> str:
    if not pulled:
        return "unknown: no failure was pulled"
    return without_urls(message or "").strip() or "PLG gave no reason"


_kind = lru_cache(maxsize=1000)(without_ids)
