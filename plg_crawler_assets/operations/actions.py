"""`retry`, `pause` and `resume`. Each returns what it did, in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from plg_crawler_assets.console_db import admin
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import Skipped, SyncError, UsageError
from plg_crawler_assets.domain.identifiers import require_id
from plg_crawler_assets.domain.models import SendOptions, count_of
from plg_crawler_assets.operations.status import SENDS
from plg_crawler_assets.operations.sync import summarise_send
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile.send_configs import sync_configs


@dataclass
class ActionReport:
    """Even with `problems`, the request is stored, and a later pass serves it."""

    rows: int = 0
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def pause(
    console: Console, data_types: Sequence[DataType], note: str | None = None
) -> ActionReport:
    require_ready(console, data_types)
    admin.set_paused(console, data_types, note, paused=True)
    crawling = "PLG goes on crawling the configs that it has"
    return ActionReport(lines=[f"Syncing is paused for {_names(data_types)}; {crawling}."])


def resume(console: Console, data_types: Sequence[DataType]) -> ActionReport:
    require_ready(console, data_types)
    admin.set_paused(console, data_types, None, paused=False)
    return ActionReport(lines=[f"Syncing is on for {_names(data_types)}."])


def retry(
    console: Console,
    plg: PlgClient,
    data_types: Sequence[DataType],
    *,
    row_ids: Sequence[int] = (),
    reason: str | None = None,
    only: Literal["errors", "crawls"] | None = None,
    mall_id: int | None = None,
    limit: int | None = None,
    dry_run: bool = False,
) -> ActionReport:
    """Send Error rows now, and have failed crawls tried again.

    `reason` is part of PLG's message, and `limit` is a total over the data types.
    """
    if row_ids and len(data_types) != 1:
        raise UsageError("Row ids need a data type.")
    ids, report = [require_id(each) for each in row_ids], ActionReport()
    request = admin.RetryRequest(ids, reason, mall_id and require_id(mall_id), limit, dry_run)
    require_ready(console, data_types)
    for data_type in data_types:
        view, since = RowView(console, data_type), console.read(console.now)
        errors = 0 if only == "crawls" else request.resend_errors(view)
        crawls = 0 if only == "errors" else request.recrawl(view)
        if errors or crawls:
            report.rows += errors + crawls
            verb = "would retry" if dry_run else "retrying"
            found = f"{count_of(errors, 'Error row')}, {count_of(crawls, 'failed crawl')}"
            report.lines.append(f"{data_type}: {verb} {found}")
            if not dry_run and not send_requested(console, plg, data_type, since, report):
                report.lines.append(
                    f"{data_type}: none was sent now; `plg-crawler explain` says why"
                )
    if not report.rows:
        report.lines.append("No Error row and no failed crawl matches.")
    return report


def send_requested(
    console: Console, plg: PlgClient, data_type: DataType, since: int, report: ActionReport
) -> int:
    """Send the rows that an operator has requested since then. Returns how many there were."""
    rows = 0
    for operation in SENDS:
        label = f"{data_type} {operation}"
        try:
            sent = sync_configs(
                console, plg, data_type, operation, SendOptions(requested_since=since)
            )
        except Skipped as reason:
            report.lines.append(f"{label}: left to a later pass, since {reason}")
        except SyncError as error:
            report.problems.append(f"{label}: {error}")
        else:
            rows += sent.rows
            if sent.rows:
                report.lines.append(f"{label}: {summarise_send(sent, operation)}")
            if sent.problem:
                report.problems.append(f"{label}: {sent.problem}")
    return rows


def _names(data_types: Iterable[DataType]) -> str:
    return ", ".join(map(str, data_types))
