"""`explain`: why a row is in the state that it is in. Reads only."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from plg_crawler_assets.console_db import failing, reports, row_report
from plg_crawler_assets.console_db.backends import Row
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.leases import lease_holder
from plg_crawler_assets.console_db.odd_rows import odd_rows, unwritten_ids
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.console_db.states import State
from plg_crawler_assets.domain.crawl_results import Verdict
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.drift import Finding
from plg_crawler_assets.domain.enums import Event, Operation, Reason
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.domain.identifiers import require_id
from plg_crawler_assets.domain.models import INT64, UNREADABLE, values_of
from plg_crawler_assets.domain.recovery import Step, Streak
from plg_crawler_assets.domain.time import clock_time, from_stamp, moment
from plg_crawler_assets.operations.crawl_report import CrawlReport, crawl_reports
from plg_crawler_assets.operations.status import SENDS
from plg_crawler_assets.reconcile.mass_change_guard import standing_objection
from plg_crawler_assets.settings import Settings


@dataclass(frozen=True)
class FailedCrawl:
    at: datetime
    verdict: str
    message: str | None


@dataclass(frozen=True)
class HistoryEntry:
    at: datetime
    event: str
    config_id: int | None
    reason: str | None
    values: dict[str, object] | None
    message: str | None


@dataclass(frozen=True)
class Explanation:
    data_type: str
    row_id: int
    state: str  # in words; it holds no untrusted text
    config_id: int | None = None
    sending_status: str | None = None  # these three are None once the row is deleted
    crawl_status: str | None = None
    current: dict[str, object] | None = None
    acknowledged: dict[str, object] | None = None
    acknowledged_at: datetime | None = None
    last_error: str | None = None
    refusals: int = 0
    next_attempt: datetime | None = None
    failures: list[FailedCrawl] = field(default_factory=list)
    history: list[HistoryEntry] = field(default_factory=list)  # newest first
    crawl: CrawlReport | None = None  # only the bundled crawler gives one


def explain(
    console: Console,
    data_type: DataType,
    *,
    row_id: int | None = None,
    config_id: int | None = None,
    target: str | None = None,
    plg: Settings | None = None,
) -> list[Explanation]:
    """Give one of the three. A config id or a target may match several rows.

    `plg` says where the crawler is, if the console's settings do not.
    """
    if [row_id, config_id, target].count(None) != 2:
        raise UsageError("Give one of a row id, a config id and a target.")
    require_ready(console, [data_type])
    view, holding = RowView(console, data_type), None
    if row_id is not None and row_id not in INT64:
        return [_unkeyed(view, row_id)]
    if row_id is not None:
        row_ids, wanted = [row_id], f"the id {row_id}"
    elif config_id is not None:
        holding = row_report.rows_holding(view, require_id(config_id))
        row_ids = holding or row_report.rows_that_held(view, config_id)
        wanted = f"the config id {config_id}"
    else:
        row_ids, wanted = row_report.rows_with_target(view, target or ""), f"the target {target!r}"
    if not (rows := row_report.read_rows(view, row_ids)):
        raise SyncError(f"No {data_type} row has {wanted}, and the ledger knows of none that had.")
    found = [_explanation(view, row, holding) for row in rows]
    crawls = crawl_reports(plg or console.settings, data_type, (each.config_id for each in found))
    return [replace(each, crawl=crawls.get(each.config_id)) for each in found]


def _unkeyed(view: RowView, row_id: int) -> Explanation:
    """Of a row whose id the ledger cannot hold."""
    if not (found := odd_rows(view, "id", row_id=row_id)[1]):
        require_id(row_id)
    state = f"It is not sent, since its {found[0].problem}."
    return Explanation(view.data_type.name, row_id, state)


def _explanation(view: RowView, row: Row, with_its_config: list[int] | None) -> Explanation:
    def named(prefix: str, source: Row = row) -> dict[str, object] | None:
        values = values_of(source, prefix)
        return values and view.console.map.shown(values, view.data_type)

    config_id = None if row.config_id == UNREADABLE else row.config_id
    failures = row_report.read_failures(view, config_id) if config_id is not None else []
    streak = failing.read_streak(view, row.row_id) if row.current_active and not row.gone else None
    _, retry_at = view.recovery.next_step(streak, is_error=_is_error(view, row))
    return Explanation(
        data_type=view.data_type.name,
        row_id=row.row_id,
        state=_state(view, row, with_its_config, streak),
        config_id=config_id,
        sending_status=None if row.deleted else view.codes.sending_name(row.sending_status),
        crawl_status=None if row.deleted else view.codes.crawl_name(row.crawl_status),
        current=None if row.gone else named("current_"),
        acknowledged=named("acked_"),
        acknowledged_at=moment(row.acked_at),
        last_error=row.last_error,
        refusals=row.attempts or 0,
        next_attempt=moment(row.next_attempt_at or retry_at or row.extra_send_at),
        failures=[
            FailedCrawl(from_stamp(at), Verdict(verdict).name.lower(), message)
            for at, verdict, message in failures
        ],
        history=[
            HistoryEntry(
                from_stamp(entry.happened_at),
                str(Event(entry.event)),
                entry.config_id,
                entry.reason and Reason(entry.reason).words,
                named("", entry),
                entry.message,
            )
            for entry in row_report.read_history(view, row.row_id)
        ],
    )


def _state(
    view: RowView, row: Row, with_its_config: list[int] | None, streak: Streak | None
) -> str:
    console, data_type = view.console, view.data_type
    if row.state == State.SENDING and any(lease_holder(console, data_type, each) for each in SENDS):
        return "A request for it is on its way to PLG."
    if row.parked and row.config_id is None:
        return (
            "It is parked: its create has an unknown outcome, and sending it again could make a"
            " second config. Look for it in PLG, then run `plg-crawler resolve`."
        )
    if odd := odd_rows(view, row_id=row.row_id)[1]:
        return f"It is not sent, since its {odd[0].problem}."
    if others := _other_holders(view, row, with_its_config):
        if row.gone:
            return f"{_gone(row)} Row {others} holds its config now."
        column = view.row.c.crawl_config_id.name
        if row.crawl_config_id is None:
            return (
                f"It is not sent, since row {others} has the config that is this row's in the"
                f" ledger. Empty {column} there, and set that row NotSent."
            )
        return (
            f"It is not sent, since row {others} has the same config id. Empty {column}"
            " on the row that it was not made for, and set that row NotSent."
        )
    if row.gone and row.pause_failed and not row.not_found:
        way_out = "`plg-crawler retry`" if row.config_id is not None else "`plg-crawler resolve`"
        return f"{_gone(row)} PLG has not taken its pause, so it may be crawling: see {way_out}."
    if reason := row.create_reason or row.update_reason:
        operation = Operation.CREATE if row.create_reason else Operation.UPDATE
        return f"It waits for the next {operation} pass: {Reason(reason).words}.{_held(view, row)}"
    if row.finding and not row.next_attempt_at:
        return _drifted(row)
    return _at_rest(view, row, streak)


def _drifted(row: Row) -> str:
    what = {
        Finding.MISSING: "its config missing from PLG",
        Finding.CHANGED: "its config changed inside PLG",
        Finding.ORPHANED: "its config active in PLG, though no row needs it",
    }[row.finding]
    when = clock_time(from_stamp(row.found_at))
    return f"It has drifted: the audit at {when} found {what}. Run `plg-crawler audit --repair`."


def _held(view: RowView, row: Row) -> str:
    if reports.read_pause(view.console, view.data_type)[0]:
        return " Syncing is paused until `plg-crawler resume`."
    deactivates = not row.current_active and row.acked_active != 0
    guarded = row.update_reason == Reason.GONE or deactivates or row.not_found
    objection = guarded and standing_objection(view.console, view.data_type)
    return f" {objection}" if objection else ""


def _other_holders(view: RowView, row: Row, with_its_config: list[int] | None) -> str:
    if row.config_id in (None, UNREADABLE):
        return ""
    row_ids = with_its_config or row_report.rows_holding(view, row.config_id)
    return ", ".join(
        str(other.row_id)
        for other in row_report.read_rows(view, [each for each in row_ids if each != row.row_id])
        if other.config_id == row.config_id and not other.gone
    )


def _gone(row: Row) -> str:
    return "The row is deleted." if row.deleted else "Its product does not exist."


def _at_rest(view: RowView, row: Row, streak: Streak | None) -> str:
    """For a row that is in no pending set."""
    sending, crawl = view.codes.sending, view.codes.crawl
    again = row.next_attempt_at and f"tried again at {clock_time(from_stamp(row.next_attempt_at))}"
    if row.gone:
        paused = "Its config is paused." if row.acked_active == 0 else "Nothing is sent for it."
        return f"{_gone(row)} {paused}"
    if row.sending_status not in sending:
        column = view.row.c.sending_status.name
        return f"It is left alone, since its {column} is not one of GB_SENDING_CODES."
    if again:
        return f"It was refused. It is {again}, or sooner after an edit or `plg-crawler retry`."
    if row.config_id is None:
        return (
            "It is not sent, since it is Sent but has no config id. Put the id in, or set it"
            " NotSent to create a config."
        )
    if row.crawl_config_id is None:
        return f"It is synced, but only the ledger has its config id. {unwritten_ids(view)[1]}"
    if not row.current_active:
        return "It is inactive in the console, so its config is paused."
    if streak or _is_error(view, row):
        return f"PLG has its current values, but its crawl failed. {_recovery(view, row, streak)}"
    return "PLG has its current values" + {
        crawl.success: ", and its crawl succeeded.",
        crawl.crawling: ", and has reported no failure since.",
    }.get(row.crawl_status, ".")


def _is_error(view: RowView, row: Row) -> bool:
    return bool(row.crawl_status == view.codes.crawl.error)


def _recovery(view: RowView, row: Row, streak: Streak | None) -> str:
    step, due = view.recovery.next_step(streak, is_error=_is_error(view, row))
    spent, budget = streak.retries if streak else 0, len(view.recovery.waits)
    if due is not None:
        when = clock_time(from_stamp(due))
        return f"Recovery tries it again at {when}, which is retry {spent + 1} of {budget}."
    if not _is_error(view, row):
        return f"Recovery has made retry {spent}, and PLG has reported no failure since."
    return {
        Step.GAVE_UP: f"Recovery gave up after retry {spent}. ",
        Step.SKIPPED: "Recovery leaves it alone, since its reason matches PLG_RECRAWL_SKIP. ",
        Step.NOT_PULLED: "Recovery leaves it alone, since no failure of it was pulled. ",
    }.get(step, "") + "`plg-crawler retry` asks for another."
