"""Reports as Dagster metadata: counts, which the UI plots over time, and a preview."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import dagster as dg

from plg_crawler_assets.console_db.previews import Change
from plg_crawler_assets.console_db.reports import SourceSummary
from plg_crawler_assets.console_map import ConsoleMap
from plg_crawler_assets.domain.crawl_results import MarkReport, PullReport, Verdict
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import Member, SendReport, StoredSet
from plg_crawler_assets.domain.time import clock_time
from plg_crawler_assets.operations.charts import Chart
from plg_crawler_assets.operations.drawing import as_svg

Metadata = dict[str, int | float | str | dg.MetadataValue[Any]]

_SEND_COUNTS = (
    *("rows", "accepted", "paused", "refused", "not_found"),
    *("forgotten", "unknown", "parked", "unsent", "requests"),
)
_CELL_CHARACTERS = 500
_VERDICTS = {
    Verdict.OPEN: "not applied yet",
    Verdict.APPLIED: "applied: the row is Error",
    Verdict.SUPERSEDED: "skipped: a newer result stands",
    Verdict.OLD_TARGET: "skipped: the row's target has changed since",
}


class Shown(NamedTuple):
    """A data type, with the console's names for its values."""

    data_type: DataType
    console_map: ConsoleMap

    @property
    def headings(self) -> Iterable[str]:
        return self.console_map.headings(self.data_type).values()


def of_source(
    summary: SourceSummary, columns: Sequence[str], newest: list[Sequence[object]]
) -> Metadata:
    return {
        "dagster/row_count": summary.rows,
        "rows": summary.rows,
        "active": summary.active,
        "with_config": summary.with_config,
        **summary.by_status,
        "preview": table(columns, newest),
    }


def of_set(stored: StoredSet, shown: Shown, operation: Operation) -> Metadata:
    rows = (member_cells(member, shown.data_type, operation) for member in stored.preview)
    return {
        "rows": stored.size,
        **{f"reason/{reason}": rows for reason, rows in stored.by_reason.items()},
        "preview": table(column_names(shown, operation), rows),
    }


def pending_now(rows: int) -> str:
    return f"Pending now: {rows:,}" if rows else "Nothing is pending now."


def lists_rows(event: dg.AssetMaterialization) -> bool:
    """Whether a set's materialisation says that rows are pending."""
    return "rows" in event.metadata and bool(event.metadata["rows"].value)


def of_worked_set(last: dg.AssetMaterialization, rows_left: int) -> Metadata:
    """Follows a set's own materialisation, once a pass has been through the set."""
    found = last.metadata.get("rows_in_last_set", last.metadata["rows"])
    return {"summary": pending_now(rows_left), "rows": rows_left, "rows_in_last_set": found}


def of_changes(changes: Sequence[Change], still_due: Sequence[Change] | None = None) -> Metadata:
    """A line for each changed field. After a pass, `still_due` are those that PLG did not take."""
    if not changes:
        return {}
    # Quoted, so that a trailing space shows.
    rows = [[*each[:-2], repr(each.old), repr(each.new)] for each in changes]
    if still_due is None:
        return {"changes": table(Change._fields, rows)}
    # Less the new value, which the console may have edited again meanwhile.
    untaken = {each[:-1] for each in still_due}
    taken = ("no" if each[:-1] in untaken else "yes" for each in changes)
    rows = [[*row, answer] for row, answer in zip(rows, taken, strict=True)]
    return {"changes": table([*Change._fields, "accepted"], rows)}


def link(label: str, asset: dg.AssetKey) -> Metadata:
    return {label: dg.MetadataValue.asset(asset)}


def of_send(report: SendReport, shown: Shown) -> Metadata:
    header = ("row_id", "config_id", *shown.headings, "outcome", "message")
    examples = (
        (
            result.intent.row_id,
            result.intent.config_id if result.config_id is None else result.config_id,
            *result.intent.values.cells(shown.data_type),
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


def of_pull(report: PullReport, shown: Shown) -> Metadata:
    return {
        "failures_read": report.failures,
        "successes_read": report.successes,
        "unknown_configs": report.unknown_configs,
        "window_start": dg.MetadataValue.timestamp(report.start),
        "window_end": dg.MetadataValue.timestamp(report.end),
        **of_set(report.stored, shown, Operation.PULL),
    }


def of_marks(report: MarkReport, shown: Shown, verdicts: Sequence[Verdict]) -> Metadata:
    """`verdicts` are those of the report's preview."""
    rows = (
        (_VERDICTS[verdict], *member_cells(member, shown.data_type, Operation.PULL))
        for member, verdict in zip(report.preview, verdicts, strict=True)
    )
    return {
        "errors": report.errors,
        "successes": report.successes,
        "skipped": report.skipped.total(),
        **{f"skipped/{verdict}": rows for verdict, rows in report.skipped.items()},
        "preview": table(("outcome", *column_names(shown, Operation.PULL)), rows),
    }


def of_chart(chart: Chart) -> dg.MarkdownMetadataValue:
    """The title is indented, and so is code, which no text of a shop's can end."""
    picture = quote(as_svg(chart), safe=" '/:=,;")
    return dg.MetadataValue.md(f"    {chart.title}\n\n![chart](<data:image/svg+xml,{picture}>)")


def column_names(shown: Shown, operation: Operation) -> tuple[str, ...]:
    """A stored set's columns, the same in a preview and in a DataFrame."""
    of_failure = ("failed_at", "message") if operation is Operation.PULL else ()
    return ("row_id", "config_id", *shown.headings, "reason", *of_failure)


def member_cells(member: Member, data_type: DataType, operation: Operation) -> tuple[object, ...]:
    of_failure = (member.crawled_at, member.message) if operation is Operation.PULL else ()
    values = member.values.cells(data_type)
    return (member.row_id, member.config_id, *values, str(member.reason), *of_failure)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> dg.TableMetadataValue:
    """Not Markdown, which untrusted text could exploit. All text: a browser rounds big ids."""
    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(header, map(as_text, row), strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in header]),
    )


def records(
    rows: Sequence[Mapping[str, object]], first: Iterable[str] = ()
) -> dg.TableMetadataValue:
    """With the columns `first`, and one for each other key that any row has."""
    header = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    return table(header, ([row.get(name) for name in header] for row in rows))


def as_text(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, dict):
        value = ", ".join(f"{name}: {each}" for name, each in value.items())
    if isinstance(value, datetime):
        value = clock_time(value)
    text = str(value).encode(errors="backslashreplace").decode()
    return text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…"
