"""`retry`, `resolve`, `pause` and `resume`. Each returns what it did, in words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from plg_crawler_assets.console_db import admin, health
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.console_db.intents import park_open_creates
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import Skipped, SyncError, UsageError
from plg_crawler_assets.operations.ids import require_id
from plg_crawler_assets.operations.status import SENDS
from plg_crawler_assets.operations.summaries import summarise_send
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile.send_configs import SendOptions, sync_configs


@dataclass
class Acted:
    """Where there are `problems`, the ask is stored all the same, and a later pass serves it."""

    rows: int = 0
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def pause(console: Console, data_types: Sequence[DataType], note: str | None = None) -> Acted:
    require_ready(console, data_types)
    admin.set_paused(console, data_types, note, paused=True)
    crawling = "PLG goes on crawling the configs that it has"
    return Acted(lines=[f"Syncing is paused for {_names(data_types)}; {crawling}."])


def resume(console: Console, data_types: Sequence[DataType]) -> Acted:
    require_ready(console, data_types)
    admin.set_paused(console, data_types, None, paused=False)
    return Acted(lines=[f"Syncing is on for {_names(data_types)}."])


def retry(
    console: Console,
    plg: PlgClient,
    data_types: Sequence[DataType],
    *,
    row_ids: Sequence[int] = (),
    reason: str | None = None,
    only: Literal["errors", "crawls"] | None = None,
) -> Acted:
    """Send Error rows now, and have failed crawls tried again. `reason` is part of the message."""
    if row_ids and len(data_types) != 1:
        raise UsageError("Row ids need a data type.")
    ids, acted = [require_id(each) for each in row_ids], Acted()
    require_ready(console, data_types)
    for data_type in data_types:
        view, since = RowView(console, data_type), console.read(console.now)
        errors = 0 if only == "crawls" else admin.request_resend_of_errors(view, ids, reason)
        crawls = 0 if only == "errors" else admin.request_recrawl(view, ids, reason)
        if errors or crawls:
            acted.rows += errors + crawls
            acted.lines.append(
                f"{data_type}: retrying {errors:,} Error rows, {crawls:,} failed crawls"
            )
            if not _send_now(console, plg, data_type, since, acted):
                acted.lines.append(
                    f"{data_type}: none was sent now; `plg-crawler explain` says why"
                )
    if not acted.rows:
        acted.lines.append("No Error row and no failed crawl matches.")
    return acted


def list_parked(console: Console, data_type: DataType) -> list[Example]:
    require_ready(console, [data_type])
    return health.parked_rows(RowView(console, data_type), limit=None)


def resolve(
    console: Console, plg: PlgClient, data_type: DataType, config_ids: Mapping[int, int | None]
) -> Acted:
    """Give parked rows the ids that PLG made; None sends a row's create again. All or nothing."""
    require_ready(console, [data_type])
    view, since = RowView(console, data_type), console.read(console.now)
    try:
        with Lease(console, data_type, Operation.CREATE) as lease:
            if console.settings.holds_unknown_creates:
                park_open_creates(lease)
            _check_resolution(view, config_ids)
            admin.unpark(lease, config_ids)
    except Skipped as reason:
        raise SyncError(f"Nothing was resolved, since {reason}. Try again when it ends.") from None
    acted = Acted(len(config_ids), [f"{data_type}: resolved {len(config_ids):,} parked rows"])
    _send_now(console, plg, data_type, since, acted)
    return acted


def _check_resolution(view: RowView, config_ids: Mapping[int, int | None]) -> None:
    parked = {row.row_id for row in health.parked_rows(view, limit=None)}
    if strangers := sorted(config_ids.keys() - parked):
        raise SyncError(
            f"Row {strangers[0]} of {view.data_type} is not parked. Nothing was resolved."
        )
    given = {row: require_id(config) for row, config in config_ids.items() if config is not None}
    holders = admin.holders_of(view, given.values())
    for row_id, config_id in given.items():
        if (holder := holders.setdefault(config_id, row_id)) != row_id:
            raise SyncError(
                f"Config {config_id} cannot be both row {row_id}'s and row {holder}'s."
                " Nothing was resolved."
            )


def _send_now(
    console: Console, plg: PlgClient, data_type: DataType, since: int, acted: Acted
) -> int:
    """Only the rows asked for since then. Returns how many there were."""
    rows = 0
    for operation in SENDS:
        label = f"{data_type} {operation}"
        try:
            report = sync_configs(
                console, plg, data_type, operation, SendOptions(requested_since=since)
            )
        except Skipped as reason:
            acted.lines.append(f"{label}: left to a later pass, since {reason}")
        except SyncError as error:
            acted.problems.append(f"{label}: {error}")
        else:
            rows += report.rows
            acted.lines += [f"{label}: {summarise_send(report, operation)}"] * bool(report.rows)
            acted.problems += [f"{label}: {report.problem}"] * bool(report.problem)
    return rows


def _names(data_types: Iterable[DataType]) -> str:
    return ", ".join(map(str, data_types))
