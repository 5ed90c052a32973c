"""`doctor`: whether syncing can work, and what to do where it cannot. Changes nothing."""

import asyncio
import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from plg_crawler_assets.alerts.targets import alert_targets
from plg_crawler_assets.console_db import readiness, reports
from plg_crawler_assets.console_db.changes import has_rows, has_updated_at_index
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.odd_rows import odd_rows
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.console_db.schema import REVISION
from plg_crawler_assets.console_db.tables import require_file, require_table
from plg_crawler_assets.console_map import load_map
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import ReadOnlyError, SyncError
from plg_crawler_assets.domain.models import UNREADABLE
from plg_crawler_assets.domain.time import from_stamp, span
from plg_crawler_assets.operations.health import CHECKS, Examination
from plg_crawler_assets.operations.table_review import review_table
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.plg_api.lists import probe
from plg_crawler_assets.reconcile.mass_change_guard import standing_objection
from plg_crawler_assets.settings import SettingError, Settings

_MAX_SKEW_SECONDS = 60  # what the rule for failures of an old target allows
_LARGE_TABLE = 50_000  # rows


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    level: Literal["ok", "warning", "blocks"]
    message: str


def diagnose(settings: Settings) -> list[Diagnosis]:
    found = _alerts(settings)
    database_skew = None
    try:
        with Console(settings) as console:
            require_file(console)
            database_skew = _skew(from_stamp(console.read(console.now)))
            found.append(Diagnosis("database", "ok", f"{console.address} answers"))
            found += _schema(console)
    except SyncError as error:
        found.append(Diagnosis("database", "blocks", str(error)))
    try:
        plg = PlgClient(settings.model_copy(update={"plg_retry_base_seconds": 0}))
        usable = all(each.level != "blocks" for each in found)
        plg_time = asyncio.run(_read_plg_time(plg, console if usable else None))
    except SyncError as error:
        return [*found, Diagnosis("PLG", "blocks", str(error))]
    found.append(Diagnosis("PLG", "ok", f"{plg.address} accepts the token"))
    if plg_time and database_skew is not None:
        found.append(_clocks(abs(_skew(plg_time) - database_skew)))
    return found


def _alerts(settings: Settings) -> list[Diagnosis]:
    try:
        names = ", ".join(target.name for target in alert_targets(settings))
    except SettingError as error:
        return [Diagnosis("alerts", "blocks", str(error))]
    return [Diagnosis("alerts", "ok", f"set for {names}; none was sent")] if names else []


async def _read_plg_time(plg: PlgClient, console: Console | None) -> datetime | None:
    """With no console that works, the probe cannot count against its cap."""
    with console or contextlib.nullcontext():
        async with plg.session(console) as session:
            return await probe(session, load_map(plg.settings).data_types[0])


def _skew(their_now: datetime) -> float:
    return (their_now - datetime.now(UTC)).total_seconds()


def _clocks(skew: float) -> Diagnosis:
    if skew <= _MAX_SKEW_SECONDS:
        return Diagnosis("clocks", "ok", "PLG's and the database's agree")
    advice = "so failures may be marked late or skipped. Run NTP on both"
    return Diagnosis(
        "clocks", "warning", f"PLG's and the database's differ by {span(skew)}, {advice}."
    )


def _schema(console: Console) -> Iterator[Diagnosis]:
    lacking = []
    for data_type in console.data_types:
        try:
            require_table(console, data_type)
        except SyncError as error:
            lacking.append(Diagnosis("tables", "blocks", str(error)))
    yield from lacking or [
        Diagnosis("tables", "ok", "all have the columns that we need, of usable types")
    ]
    if lacking:
        return
    try:
        readiness.require_ready(console)
    except SyncError as error:
        ready = False
        yield Diagnosis("ledger", "blocks", str(error))
    else:
        ready = True
        yield Diagnosis("ledger", "ok", f"version {REVISION}")
    yield _rights(console, ledger=ready)
    for data_type in console.data_types:
        for note in review_table(RowView(console, data_type, ledger=False)):
            yield Diagnosis(data_type.name, "warning" if note.warns else "ok", note.text)
        yield from _index_advice(RowView(console, data_type, ledger=False))
        yield from _rows(console, data_type) if ready else _codes(console, data_type)


def _rights(console: Console, *, ledger: bool) -> Diagnosis:
    try:
        missing = readiness.missing_rights(console, ledger=ledger)
    except ReadOnlyError as error:
        return Diagnosis("database", "blocks", str(error))
    if not missing:
        return Diagnosis("rights", "ok", "the database user may make our writes")
    said = next(iter(missing.values()))
    return Diagnosis("rights", "blocks", f"Grant the database user {'; '.join(missing)}. {said}")


def _index_advice(view: RowView) -> Iterator[Diagnosis]:
    if has_updated_at_index(view) or not has_rows(view, _LARGE_TABLE):
        return
    slow = "The sensor changed_rows reads all of this large table, so it notices edits later."
    if "updated_at" in view.columns:
        name = view.console.engine.dialect.identifier_preparer.quote
        table, column = view.row.name, view.columns["updated_at"].name
        index = f"CREATE INDEX {name(f'{table}_{column}')} ON {name(table)} ({name(column)})"
        advice = f"If every edit sets {column}, index it: {index};"
        yield Diagnosis(view.data_type.name, "warning", f"{slow} {advice}")
    else:
        advice = "A column updated_at with an index would spare that."
        yield Diagnosis(view.data_type.name, "ok", f"{slow} {advice}")


def _codes(console: Console, data_type: DataType) -> Iterator[Diagnosis]:
    """The checks that need no ledger, and that matter most before `init`."""
    view = RowView(console, data_type, ledger=False)
    for row_id, problem in odd_rows(view)[1]:
        yield Diagnosis(data_type.name, "warning", f"Row {row_id} cannot be sent: {problem}.")
    states = reports.count_by_state(view)
    for at, column, setting, known in (
        (0, view.row.c.sending_status.name, "GB_SENDING_CODES", console.codes.sending),
        (1, view.row.c.crawl_status.name, "GB_CRAWL_CODES", console.codes.crawl),
    ):
        if unknown := sorted({str(state[at]) for state in states if state[at] not in known}):
            codes = ", ".join(unknown).replace("None", "NULL").replace(str(UNREADABLE), "(text)")
            message = f"{column} has the unknown codes {codes}. Check {setting}."
            yield Diagnosis(data_type.name, "warning", message)


def _rows(console: Console, data_type: DataType) -> Iterator[Diagnosis]:
    if reports.read_pause(console, data_type)[0]:
        message = "Syncing is paused; `plg-crawler resume` starts it again."
        yield Diagnosis(data_type.name, "warning", message)
    if objection := standing_objection(console, data_type):
        yield Diagnosis(data_type.name, "blocks", objection)
    examination = Examination(console, data_type, read_only=True)
    checks = [each for each in CHECKS if data_type in each.data_types]
    # Side by side, since four of them read the whole table and spend their time waiting for it.
    with ThreadPoolExecutor(len(checks)) as threads:
        findings = list(threads.map(lambda check: check.run(examination), checks))
    for finding in findings:
        if finding.problem:
            some = (
                f"row {e.row_id}" + f" ({e.detail})" * bool(e.detail) for e in finding.examples[:3]
            )
            shown = f" For example {', '.join(some)}." if finding.examples else ""
            yield Diagnosis(data_type.name, "warning", f"{finding.problem}.{shown}")
