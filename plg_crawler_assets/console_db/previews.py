"""What became of a few rows, for the pages of the Dagster UI."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.console_db import health, row_report
from plg_crawler_assets.console_db.backends import Access
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.pending import stored_members
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.crawl_results import Verdict
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import PREVIEW_ROWS, Member, values_of
from plg_crawler_assets.domain.time import from_stamp


class Change(NamedTuple):
    row_id: int
    config_id: int | None
    field: str
    old: object
    new: object


def stored_changes(console: Console, data_type: DataType) -> list[Change]:
    """How the first rows of the stored update set differ from what PLG last acknowledged."""
    members = list(islice(stored_members(console, data_type, Operation.UPDATE), PREVIEW_ROWS))
    if not members:
        return []
    rows = row_report.read_rows(RowView(console, data_type), [each.row_id for each in members])
    acknowledged = {(row.row_id, row.config_id): values_of(row, "acked_") for row in rows}
    return [
        Change(each.row_id, each.config_id, field, *old_and_new)
        for each in members
        for field, old_and_new in console.map.changes(
            acknowledged.get((each.row_id, each.config_id)), each.values, data_type
        ).items()
    ]


def verdicts(console: Console, data_type: DataType, failures: Sequence[Member]) -> list[Verdict]:
    """What became of each of these failed crawls."""
    view = RowView(console, data_type)

    def verdict(failure: Member) -> Verdict:
        results = row_report.read_failures(view, failure.config_id or 0)
        found = (each for each in results if from_stamp(each.crawled_at) == failure.crawled_at)
        # Only a config's latest few are read, and those supersede an older one.
        return next((Verdict(each.verdict) for each in found), Verdict.SUPERSEDED)

    return [verdict(failure) for failure in failures]


def refused_rows(
    console: Console, data_type: DataType
) -> tuple[Counter[str | None], list[health.Example]]:
    """The rows whose sending_status is Error: how many for each reason, and a few of them."""
    view = RowView(console, data_type)
    refused = ~view.gone & (view.sending == view.codes.sending.error)
    reason = view.entry.c.last_error
    query = view.rows(reason, sa.func.count()).where(refused).group_by(reason)
    by_reason = Counter[str | None](dict(map(tuple, console.all(query, Access.MIXED))))
    return by_reason, health.examples(view, refused) if by_reason else []
