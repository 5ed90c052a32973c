"""Reading the rows that are failing now: those that are Error, and those being recovered."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Expression, Query, Row
from plg_crawler_assets.console_db.health import in_pages
from plg_crawler_assets.console_db.rules import NOW, RowView, flag, labelled
from plg_crawler_assets.console_db.schema import failures
from plg_crawler_assets.console_db.streaks import STREAK_COLUMNS
from plg_crawler_assets.domain.recovery import QUIET_WEEK, Streak


def failure_reasons(view: RowView, mall_id: int | None) -> Iterator[Row]:
    """(row id, mall id, since when, PLG's message); the last two are NULL with no streak."""
    columns = (view.current["mall_id"], failures.c.first_failed_at, failures.c.message)
    return _failing(view, mall_id, columns)


def failing_rows(view: RowView, mall_id: int | None) -> Iterator[tuple[Row, Streak | None]]:
    """Each has `row_id`, `config_id`, `mall_id`, `term` and `is_error`."""
    columns = labelled(
        config_id=view.live_config_id,
        mall_id=view.current["mall_id"],
        term=view.current["term"],
        is_error=flag(_is_error(view)),
    )
    return ((row, _streak(row)) for row in _failing(view, mall_id, [*columns, *STREAK_COLUMNS]))


def read_streak(view: RowView, row_id: int) -> Streak | None:
    """Only while the row is failing."""
    query = _with_streaks(view, view.rows(*STREAK_COLUMNS), outer=False)
    query = query.where(view.row.c.id == row_id, _is_error(view) | _is_recovering(view))
    return next(map(_streak, view.console.all(query)), None)


def failures_by_mall(view: RowView, crawled: Expression, min_rows: int) -> Sequence[Row]:
    """(mall id, rows that are Error, rows) of the `crawled` rows, for malls with a failure."""
    columns = labelled(mall_id=view.current["mall_id"], failed=flag(_is_error(view)))
    rows = view.rows(*columns).where(crawled).subquery("crawled").c
    failed = sa.func.count(sa.func.nullif(rows.failed, 0))
    query = sa.select(rows.mall_id, failed, sa.func.count()).group_by(rows.mall_id)
    return view.console.all(query.having(failed > 0, sa.func.count() >= min_rows), Access.SCAN)


def _failing(view: RowView, mall_id: int | None, columns: Sequence[Expression]) -> Iterator[Row]:
    """In two halves, so that a row that is merely Crawling is never looked up in the ledger."""
    wanted = ~view.gone & (view.current["active"] == 1)
    if mall_id is not None:
        wanted &= view.current["mall_id"] == mall_id
    row_id, streak_id = view.row.c.id, failures.c.row_id
    errors = _with_streaks(view, view.rows(view.row_id.label("row_id"), *columns), outer=True)
    retried = view.keyed(failures, streak_id, *columns).where(view.has_streak())
    recovering = list(in_pages(view, retried.where(wanted, _is_recovering(view)), streak_id))
    yield from recovering
    seen = {row[0] for row in recovering}  # one may have failed again since
    for row in in_pages(view, errors.where(wanted, _is_error(view)), row_id):
        if row[0] not in seen:
            yield row


def _with_streaks(view: RowView, rows: Query, *, outer: bool) -> Query:
    of_row = view.has_streak() & (failures.c.row_id == view.columns.joinable("id"))
    return rows.join(failures, of_row, isouter=outer)


def _is_error(view: RowView) -> Expression:
    return view.crawl == view.codes.crawl.error


def _is_recovering(view: RowView) -> Expression:
    """Recovery has asked for another crawl, and nothing has been heard of it."""
    return sa.and_(
        failures.c.retries > 0,
        failures.c.noted_at > NOW - QUIET_WEEK,
        view.crawl == view.codes.crawl.crawling,
        sa.func.coalesce(view.entry.c.target_changed_at, 0) <= failures.c.noted_at,
    )


def _streak(row: Row) -> Streak | None:
    return None if row.noted_at is None else Streak(*row[-len(Streak._fields) :])
