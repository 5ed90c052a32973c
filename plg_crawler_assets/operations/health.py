"""The checks of one data type. Dagster shows them as asset checks, and `doctor` prints them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from plg_crawler_assets.console_db import failing, health, reports
from plg_crawler_assets.console_db.backends import Expression
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.console_db.odd_rows import odd_rows, unwritten_ids
from plg_crawler_assets.console_db.pending import survey_pending
from plg_crawler_assets.console_db.planning import first_planned
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DATA_TYPES, PRODUCT, DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.identifiers import identifier_problem
from plg_crawler_assets.domain.models import PREVIEW_ROWS, count_of
from plg_crawler_assets.domain.time import micros, span
from plg_crawler_assets.operations.status import SENDS, oldest_pending

# In a smaller mall, a few dead products would be a large share.
_MALL_ROWS = 20
_MALLS_NAMED = 10


@dataclass(frozen=True)
class Finding:
    """`problem` is None where the check passes. It holds no untrusted text; examples do."""

    problem: str | None
    figure: float  # to plot over time, in the check's `unit`
    examples: list[Example] = field(default_factory=list)


class Examination:
    """The checks of one data type, which share one reading of its table."""

    def __init__(self, console: Console, data_type: DataType, *, read_only: bool = False) -> None:
        """Unless `read_only`, it notes when it first saw a backlog, so that one can grow old.

        If `read_only`, a passing check's figure may be left at 0.
        """
        self._read_only = read_only
        require_ready(console, [data_type])
        self._console, self._settings, self._type = console, console.settings, data_type
        self._view, self._now = RowView(console, data_type), console.read(console.now)
        self._stuck_before = self._now - micros(self._settings.plg_stuck_minutes * 60)
        self._pulled_before = self._now - micros(self._settings.plg_stale_pull_minutes * 60)
        self._conditions = health.conditions(self._view, self._stuck_before, self._pulled_before)
        self._counted: dict[str, int] = {}
        self._counting = threading.Lock()  # `doctor` runs the checks side by side

    @property
    def _counts(self) -> dict[str, int]:
        with self._counting:
            self._counted = self._counted or health.count_rows(self._view, self._conditions)
        return self._counted

    def _rows(self, name: str, problem: str, detail: Expression | None = None) -> Finding:
        if not (count := self._counts[name]):
            return Finding(None, 0)
        found = health.examples(self._view, self._conditions[name], detail)
        return Finding(f"{_rows(count)}: {problem}", count, found)

    def pending_age(self) -> Finding:
        if self._read_only and not health.any_wait_began(self._view, self._stuck_before):
            return Finding(None, 0)  # which spares comparing every row with the ledger
        surveys = {each: survey_pending(self._view, each) for each in SENDS}
        for operation, (by_reason, _) in () if self._read_only else surveys.items():
            untried = sum(tally.untried for tally in by_reason.values())
            reports.note_backlog(self._console, self._type, operation, untried)
        pending = {operation: by_reason for operation, (by_reason, _) in surveys.items()}
        since = oldest_pending(pending, reports.read_progress(self._console, self._type))
        age = max(self._now - (since or self._now), 0) / 1e6
        if since is None or since > self._stuck_before:
            return Finding(None, age)
        found = [
            Example(
                row.intent.row_id, row.intent.config_id, row.intent.values.term, row.reason.words
            )
            for operation, (_, contested) in surveys.items()
            for row in first_planned(self._view, operation, contested, PREVIEW_ROWS)
        ]
        advice = "see whether the passes run, and what the last one said"
        return Finding(
            f"a row has been pending for {span(age)}: {advice}", age, found[:PREVIEW_ROWS]
        )

    def stuck(self) -> Finding:
        errors = self._rows("stuck_in_error", "still refused; fix them, then `plg-crawler retry`")
        parked = reports.count_parked(self._view)
        pauses = health.failed_pauses(self._view, self._stuck_before)
        problems = (
            errors.problem,
            f"{_rows(parked)}: parked until `plg-crawler resolve`" * bool(parked),
            f"{_rows(len(pauses))}: gone, but PLG will not pause the config" * bool(pauses),
        )
        found = errors.examples + (health.parked_rows(self._view) if parked else [])
        figure = errors.figure + parked + len(pauses)
        return Finding(
            ". ".join(filter(None, problems)) or None, figure, found + pauses[:PREVIEW_ROWS]
        )

    def sent_without_config(self) -> Finding:
        problem = "Sent with no config id; put the id in, or set NotSent to create a config"
        return self._rows("sent_without_config", problem)

    def shared_config(self) -> Finding:
        doubled = health.doubled_ids(self._view)
        if not (count := len(doubled)):
            return Finding(None, 0)
        problem = f"config ids on several rows: {count:,}; `plg-crawler explain` says what to do"
        sharing = health.sharing(self._view, doubled)
        return Finding(problem, count, health.examples(self._view, sharing))

    def odd_values(self) -> Finding:
        count, odd = odd_rows(self._view)
        unwritten, advice = unwritten_ids(self._view)
        named = "; ".join(f"row {row_id}'s {problem}" for row_id, problem in odd[:3])
        problems = (f"{_rows(count)}: not sent, since {named}" * bool(count), advice)
        return Finding(". ".join(filter(None, problems)).rstrip(".") or None, count + unwritten)

    def review_without_product(self) -> Finding:
        problem = "no product, so nothing to crawl; delete them, or restore the product"
        return self._rows("review_without_product", problem)

    def unknown_status(self) -> Finding:
        problem = "an unknown status code; check GB_SENDING_CODES and GB_CRAWL_CODES"
        return self._rows("unknown_status", problem, health.status_codes(self._view))

    def pull_age(self) -> Finding:
        last = reports.read_progress(self._console, self._type)[Operation.PULL].pulled_until
        advice = "failed crawls go unmarked until a pull completes"
        if last is None:
            overdue = self._counts["long_configured"] > 0
            return Finding(f"no pull has ever completed: {advice}" if overdue else None, 0)
        age = max(self._now - last, 0) / 1e6
        problem = f"the last complete pull was {span(age)} ago: {advice}"
        return Finding(problem if last <= self._pulled_before else None, age)

    def failed_share(self) -> Finding:
        share = self._counts["crawl_failed"] / max(self._counts["crawled"], 1)
        malls = self._failing_malls() if share else {}
        failed = self._conditions["crawl_failed"]
        if share <= self._settings.plg_max_failed_share:
            if not malls:
                return Finding(None, share)
            failed &= self._view.current["mall_id"].in_(list(malls)[:_MALLS_NAMED])
        named = list(malls.values())[:_MALLS_NAMED]
        named += [f"and {len(malls) - len(named):,} more malls"] * (len(malls) > len(named))
        problem = (
            f"{_rows(self._counts['crawl_failed'])}: the crawl failed, which is {share:.0%}"
            + "".join(f", {each}" for each in named)
            + "; `plg-crawler failures` says why, and `plg-crawler retry` tries again"
        )
        found = health.examples(self._view, failed, health.last_failure(self._view))
        return Finding(problem, share, found)

    def _failing_malls(self) -> dict[int, str]:
        """Those over the limit by themselves, in words, the worst first."""
        malls = failing.failures_by_mall(self._view, self._conditions["crawled"], _MALL_ROWS)
        return {
            mall_id: f"{failed / rows:.0%} in mall {mall_id} ({failed:,} of {rows:,})"
            for mall_id, failed, rows in sorted(malls, key=lambda mall: -mall[1] / mall[2])
            if failed / rows > self._settings.plg_max_failed_share
        }

    def identifiers(self) -> Finding:
        count, found = 0, []
        for row_id, config_id, term, kind in health.targets(self._view):
            if problem := identifier_problem(term or "", kind or ""):
                count += 1
                found += [Example(row_id, config_id, term, problem)] * (count <= PREVIEW_ROWS)
        return Finding(f"{_rows(count)}: a malformed identifier" if count else None, count, found)


def _rows(count: int) -> str:
    return count_of(count, "row")


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    run: Callable[[Examination], Finding]
    unit: str = "rows"
    data_types: tuple[DataType, ...] = DATA_TYPES
    warns_only: bool = False


CHECKS = (
    Check(
        "pending_rows_are_fresh",
        "No row has been pending for longer than PLG_STUCK_MINUTES.",
        Examination.pending_age,
        unit="seconds",
    ),
    Check(
        "no_rows_are_stuck",
        "No row is parked, and no Error row or failed pause is older than PLG_STUCK_MINUTES.",
        Examination.stuck,
    ),
    Check(
        "sent_rows_have_a_config",
        "No row is Sent with no config id.",
        Examination.sent_without_config,
    ),
    Check(
        "reviews_have_a_product",
        "Every review row's product exists.",
        Examination.review_without_product,
        data_types=tuple(each for each in DATA_TYPES if each.parent),
    ),
    Check(
        "identifiers_are_well_formed",
        "Every product's input is a valid JAN, ASIN or Rakuten id.",
        Examination.identifiers,
        data_types=(PRODUCT,),
        warns_only=True,
    ),
    Check(
        "config_ids_are_unique",
        "No config id is on two rows.",
        Examination.shared_config,
        unit="config_ids",
    ),
    Check(
        "status_codes_are_known",
        "Every sending_status and crawl_status is one of the configured codes.",
        Examination.unknown_status,
    ),
    Check(
        "values_fit",
        "Every row's values can be sent as they are, and its config id fits its column.",
        Examination.odd_values,
    ),
    Check(
        "last_pull_is_recent",
        "A pull of failures has completed within PLG_STALE_PULL_MINUTES.",
        Examination.pull_age,
        unit="seconds",
    ),
    Check(
        "few_crawls_fail",
        "The share of active rows whose crawl failed is at most PLG_MAX_FAILED_SHARE, in all and"
        f" in each mall of {_MALL_ROWS} rows or more.",
        Examination.failed_share,
        unit="share",
    ),
)
