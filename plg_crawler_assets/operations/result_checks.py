"""The checks of what the bundled crawler finds. Each covers all of a console's data types."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from plg_crawler_assets.console_db import health
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.models import PREVIEW_ROWS
from plg_crawler_assets.domain.time import clock_time
from plg_crawler_assets.operations.records import choice_of, in_pages
from plg_crawler_assets.plg_api.records import ServedRecords

# Of a mall's values, the share that must have turned null.
NULL_JUMP = 0.3
_NAMED = 5


class Suspect(NamedTuple):
    data_type: str
    row_id: int
    config_id: int
    target: str | None
    detail: str


class ResultFinding(NamedTuple):
    """`problem` is None where the check passes. It holds no shop's text; examples may."""

    problem: str | None
    figure: int
    examples: list[Suspect]


def results_keep_arriving(console: Console, crawler: ServedRecords) -> ResultFinding:
    problems, count = [], 0
    examples: list[Suspect] = []
    for data_type in console.data_types:
        if late := list(_late_rows(console, crawler, data_type)):
            ids = ", ".join(str(each.row_id) for each in late[:_NAMED])
            more = f" and {len(late) - _NAMED:,} more" * (len(late) > _NAMED)
            problems.append(f"{data_type} {ids}{more}")
            count, examples = count + len(late), examples + late[:PREVIEW_ROWS]
    problem = f"no good crawl in twice the interval: {'; '.join(problems)}. `explain` says why"
    return ResultFinding(problem if count else None, count, examples)


def _late_rows(console: Console, crawler: ServedRecords, data_type: DataType) -> Iterator[Suspect]:
    # The rows first: a config that is made meanwhile is then not taken for a lost one.
    rows = _crawled_rows(console, data_type)
    choice = choice_of(console.settings.plg_reference_prefix, data_type)
    for arrival in in_pages(partial(crawler.arrivals, choice), "job_id") if rows else ():
        if (row := rows.pop(arrival.job_id, None)) and arrival.late:
            last = clock_time(arrival.last_good_at) if arrival.last_good_at else "never"
            yield row._replace(detail=f"last good crawl: {last}")
    yield from (row._replace(detail="the crawler has no such config") for row in rows.values())


def fields_are_filled(console: Console, crawler: ServedRecords) -> ResultFinding:
    problems, examples = [], []
    for data_type in console.data_types:
        choice = choice_of(console.settings.plg_reference_prefix, data_type)
        jumps = [each for each in crawler.null_rises(choice) if each.rise >= NULL_JUMP]
        rows = _crawled_rows(console, data_type) if jumps else {}
        for jump in jumps:
            words = f"mall {jump.mall_id}: {jump.field} turned null in {jump.rise:.0%}"
            problems.append(f"{words} of {data_type}")
            examples += [rows[each]._replace(detail=words) for each in jump.job_ids if each in rows]
    problem = f"{'; '.join(problems[:_NAMED])}. Try those rows with `try-source`"
    return ResultFinding(problem if problems else None, len(problems), examples[:PREVIEW_ROWS])


def _crawled_rows(console: Console, data_type: DataType) -> dict[int, Suspect]:
    """The active rows that have a config, by its id."""
    require_ready(console, [data_type])
    return {
        config_id: Suspect(data_type.name, row_id, config_id, term, "")
        for row_id, config_id, term in health.crawled_rows(RowView(console, data_type))
    }


class ResultCheck(NamedTuple):
    name: str
    description: str
    run: Callable[[Console, ServedRecords], ResultFinding]
    unit: str
    warns_only: bool


RESULT_CHECKS = (
    ResultCheck(
        "results_keep_arriving",
        "Every active row has had a good crawl within twice its interval.",
        results_keep_arriving,
        unit="rows",
        warns_only=False,
    ),
    ResultCheck(
        "fields_are_filled",
        f"No field has turned null in {NULL_JUMP:.0%} of a mall's values within a week.",
        fields_are_filled,
        unit="fields",
        warns_only=True,
    ),
)
