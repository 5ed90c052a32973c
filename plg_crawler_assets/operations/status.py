"""`status`: where each data type stands. Reads only."""

from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from plg_crawler_assets.console_db import reports
from plg_crawler_assets.console_db.backends import Row
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.leases import lease_holder
from plg_crawler_assets.console_db.pending import Tally, survey_pending
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Reason
from plg_crawler_assets.domain.time import moment

SENDS = (Operation.CREATE, Operation.UPDATE)
# Comparing every row with the ledger takes seconds a million, and `status` should not.
EXACT_UP_TO_ROWS = 100_000


@dataclass(frozen=True)
class TypeStatus:
    data_type: str
    rows: int
    sending_status: dict[str, int]
    crawl_status: dict[str, int]
    pending_create: int
    pending_update: int
    exact: bool  # if not, edits to Sent rows and deletions may not be counted yet
    oldest_pending_seconds: float | None
    parked: int
    last_complete_pull: datetime | None
    leases: dict[str, str]  # operation: holder
    paused_since: datetime | None
    pause_note: str | None


def read_status(
    console: Console, data_types: Iterable[DataType] | None = None, *, exact: bool = False
) -> list[TypeStatus]:
    chosen = list(console.data_types if data_types is None else data_types)
    require_ready(console, chosen)
    with ThreadPoolExecutor() as threads:
        return [_type_status(RowView(console, each), threads, exact) for each in chosen]


def oldest_pending(
    pending: Mapping[Operation, Mapping[Reason, Tally]], progress: Mapping[Operation, Row]
) -> int | None:
    """Since when a row has waited. Error rows wait by design, and are reported as Error."""
    times = [
        since
        for operation, by_reason in pending.items()
        for reason, tally in by_reason.items()
        for since in (tally.since, progress[operation].waiting_since if tally.untried else None)
        if since is not None and reason is not Reason.ERROR_DUE
    ]
    return min(times, default=None)


def _type_status(view: RowView, threads: ThreadPoolExecutor, exact: bool) -> TypeStatus:
    console, data_type = view.console, view.data_type
    holders = {str(each): lease_holder(console, data_type, each) for each in Operation}
    sending, crawl = Counter[str](), Counter[str]()
    for sending_code, crawl_code, rows in reports.count_by_state(view):
        sending[console.codes.sending_name(sending_code)] += rows
        crawl[console.codes.crawl_name(crawl_code)] += rows
    exact = exact or sending.total() <= EXACT_UP_TO_ROWS
    unsent = set(sending) != {"Sent"}
    parked = threads.submit(reports.count_parked, view, exact=exact) if exact or unsent else None

    def count(operation: Operation) -> dict[Reason, Tally]:
        if exact:
            return survey_pending(view, operation)[0]
        return reports.estimate_pending(view, operation, unsent=unsent)

    pending = dict(zip(SENDS, threads.map(count, SENDS), strict=True))
    create, update = (sum(tally.rows for tally in pending[each].values()) for each in SENDS)
    progress = reports.read_progress(console, data_type)
    since = oldest_pending(pending, progress)
    paused_at, note = reports.read_pause(console, data_type)
    return TypeStatus(
        data_type=data_type.name,
        rows=sending.total(),
        sending_status=dict(sending),
        crawl_status=dict(crawl),
        pending_create=create,
        pending_update=update,
        exact=exact,
        oldest_pending_seconds=since and round((console.read(console.now) - since) / 1e6, 1),
        parked=parked.result() if parked else 0,
        last_complete_pull=moment(progress[Operation.PULL].pulled_until),
        leases={operation: holder for operation, holder in holders.items() if holder},
        paused_since=moment(paused_at),
        pause_note=note,
    )
