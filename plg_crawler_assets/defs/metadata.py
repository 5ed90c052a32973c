"""Reports as Dagster metadata: counts, which the UI plots over time, and a preview."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import dagster as dg

from plg_crawler_assets.console_db.reports import SourceSummary
from plg_crawler_assets.console_db.schema import column_types
from plg_crawler_assets.domain.crawl_results import MarkReport, PullReport
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import Member, SendReport, StoredSet, value_names
from plg_crawler_assets.domain.time import clock_time

Metadata = dict[str, int | float | str | dg.TableMetadataValue | dg.TimestampMetadataValue]

_SEND_COUNTS = (
    *("rows", "accepted", "paused", "refused", "not_found"),
    *("forgotten", "unknown", "parked", "unsent", "requests"),
)
_CELL_CHARACTERS = 500


def of_source(
    summary: SourceSummary, data_type: DataType, newest: list[Sequence[object]]
) -> Metadata:
    return {
        "dagster/row_count": summary.rows,
        "rows": summary.rows,
        "active": summary.active,
        "with_config": summary.with_config,
        "preview": table(list(column_types(data_type)), newest),
    }


def of_set(stored: StoredSet, data_type: DataType, operation: Operation) -> Metadata:
    return {
        "rows": stored.size,
        **{f"reason/{reason}": rows for reason, rows in stored.by_reason.items()},
        "preview": _members(stored.preview, data_type, operation),
    }


def of_send(report: SendReport, data_type: DataType) -> Metadata:
    header = ("row_id", "config_id", *value_names(data_type), "outcome", "message")
    examples = (
        (
            result.intent.row_id,
            result.intent.config_id if result.config_id is None else result.config_id,
            *result.intent.values.named(data_type).values(),
            outcome.name.lower(),
            result.message,
        )
        for outcome, results in report.examples.items()
        for result in results
    )
    return {
        **{name: getattr(report, name) for name in _SEND_COUNTS},
        "seconds": round(float(report.seconds), 3),
        "preview": table(header, examples),
    }


def of_pull(report: PullReport, data_type: DataType) -> Metadata:
    return {
        "failures_read": report.failures,
        "successes_read": report.successes,
        "unknown_configs": report.unknown_configs,
        "window_start": dg.MetadataValue.timestamp(report.start),
        "window_end": dg.MetadataValue.timestamp(report.end),
        **of_set(report.stored, data_type, Operation.PULL),
    }


def of_marks(report: MarkReport, data_type: DataType) -> Metadata:
    return {
        "errors": report.errors,
        "successes": report.successes,
        "skipped": report.skipped.total(),
        **{f"skipped/{verdict}": rows for verdict, rows in report.skipped.items()},
        "preview": _members(report.preview, data_type, Operation.PULL),
    }


def of_records(count: int, columns: Sequence[str], newest: list[dict[str, object]]) -> Metadata:
    header = list(dict.fromkeys([*columns, *(name for row in newest for name in row)]))
    return {
        "dagster/partition_row_count": count,
        "rows": count,
        "preview": table(header, ([row.get(name) for name in header] for row in newest)),
    }


def column_names(data_type: DataType, operation: Operation) -> tuple[str, ...]:
    """A stored set's columns, the same in a preview and in a DataFrame."""
    of_failure = ("failed_at", "message") if operation is Operation.PULL else ()
    return ("row_id", "config_id", *value_names(data_type), "reason", *of_failure)


def member_cells(member: Member, data_type: DataType, operation: Operation) -> tuple[object, ...]:
    of_failure = (member.crawled_at, member.message) if operation is Operation.PULL else ()
    values = member.values.named(data_type).values()
    return (member.row_id, member.config_id, *values, str(member.reason), *of_failure)


def _members(
    members: Iterable[Member], data_type: DataType, operation: Operation
) -> dg.TableMetadataValue:
    rows = (member_cells(member, data_type, operation) for member in members)
    return table(column_names(data_type, operation), rows)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.TableMetadataValue:
    """Not Markdown, which untrusted text could exploit. All text: a browser rounds big ids."""
    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(header, map(as_text, row), strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in header]),
    )


def records(rows: Sequence[Mapping[str, object]]) -> dg.TableMetadataValue:
    """Of one or more rows with the same keys."""
    return table(list(rows[0]), (list(row.values()) for row in rows))


def as_text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, dict):
        value = ", ".join(f"{name}: {each}" for name, each in value.items())
    if isinstance(value, datetime):
        value = clock_time(value)
    text = str(value).encode(errors="backslashreplace").decode()
    return text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…"
