"""How we read a console's table, for `init`, `plan` and `doctor` to show. Needs no ledger."""

from collections.abc import Iterator
from typing import NamedTuple

from plg_crawler_assets.console_db import reports
from plg_crawler_assets.console_db.odd_rows import is_narrow
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.console_db.tables import described
from plg_crawler_assets.domain.models import UNREADABLE

_LISTED_VALUES = 10


class Note(NamedTuple):
    text: str
    warns: bool = False


def review_table(view: RowView) -> Iterator[Note]:
    yield from _activity(view)
    if is_narrow(view):
        yield Note(
            f"{described(view.console, view.columns, 'crawl_config_id')}, and a config id may not"
            " fit. Make it a BIGINT; or, for the bundled crawler, set CRAWLER_SHORT_IDS=true.",
            warns=True,
        )


def _activity(view: RowView) -> Iterator[Note]:
    if not (found := reports.count_by_activity(view)):
        return
    column = view.row.c.status.name
    listed = ", ".join(
        f"{_shown(value)} on {rows:,} ({'active' if active else 'inactive'})"
        for value, active, rows in found[:_LISTED_VALUES]
    )
    yield Note(f"Rows by {column}: {listed}{', and others' * (len(found) > _LISTED_VALUES)}.")
    if not any(active for _, active, _ in found):
        codes = ",".join(map(str, view.codes.active))
        yield Note(
            f"No row is active, so nothing would be crawled. Check GB_ACTIVE_CODES, which is"
            f" {codes}, against the values of {column}.",
            warns=True,
        )


def _shown(value: object) -> str:
    if value is None:
        return "NULL"
    return str(value) if type(value) is int and value != UNREADABLE else "no whole number"
