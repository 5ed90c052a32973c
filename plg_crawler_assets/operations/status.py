"""`status`: where each data type stands. Reads only."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from plg_crawler_assets.console_db import overview
from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.leases import lease_holder
from plg_crawler_assets.console_db.pending import count_pending
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType
from plg_crawler_assets.domain.reasons import Operation


@dataclass(frozen=True)
class TypeStatus:
    data_type: str
    rows: int
    sending_status: dict[str, int]
    crawl_status: dict[str, int]
    pending_create: int
    pending_update: int
    last_complete_pull: datetime | None
    leases: dict[str, str]  # operation: holder


def read_status(console: Console, data_types: Iterable[DataType] = DATA_TYPES) -> list[TypeStatus]:
    chosen = list(data_types)
    require_ready(console, chosen)
    return [_type_status(console, data_type) for data_type in chosen]


def _type_status(console: Console, data_type: DataType) -> TypeStatus:
    view = RowView(console, data_type)
    sending, crawl = Counter[str](), Counter[str]()
    for sending_code, crawl_code, rows in overview.count_by_state(view):
        sending[console.codes.sending_name(sending_code)] += rows
        crawl[console.codes.crawl_name(crawl_code)] += rows
    holders = {str(each): lease_holder(console, data_type, each) for each in Operation}
    return TypeStatus(
        data_type=data_type.name,
        rows=sending.total(),
        sending_status=dict(sending),
        crawl_status=dict(crawl),
        pending_create=sum(count_pending(view, Operation.CREATE).values()),
        pending_update=sum(count_pending(view, Operation.UPDATE).values()),
        last_complete_pull=overview.last_complete_pull(console, data_type),
        leases={operation: holder for operation, holder in holders.items() if holder},
    )
