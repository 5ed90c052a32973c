"""Finding the rows that need an operator, for the checks, `doctor` and `status`."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from plg_crawler_assets.console_db.backends import Access, Expression, Query, Row, Rows
from plg_crawler_assets.console_db.leases import lease_holder
from plg_crawler_assets.console_db.pending import since
from plg_crawler_assets.console_db.rules import RowView, among, flag, labelled
from plg_crawler_assets.console_db.schema import progress, results
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import INT64, PREVIEW_ROWS, UNREADABLE

_PAGE_ROWS = 10_000


class Example(NamedTuple):
    row_id: int
    config_id: int | None
    target: str | None
    detail: str | None


def conditions(view: RowView, stuck_before: int, pulled_before: int) -> dict[str, Expression]:
    """What may be the matter with the view's rows; the last two are for shares and ages."""
    entry, codes, live = view.entry.c, view.codes, ~view.gone
    crawled = _is_crawled(view)
    sent, error = (view.sending == code for code in (codes.sending.sent, codes.sending.error))
    return {
        "stuck_in_error": live & error & (entry.waiting_since <= stuck_before),
        "sent_without_config": live
        & sent
        & view.live_config_id.is_(None)
        & (flag(view.is_open) == 0),
        "review_without_product": ~view.deleted & view.gone,
        "unknown_status": ~view.deleted & ~(view.known_sending & view.known_crawl),
        "crawl_failed": crawled & (view.crawl == codes.crawl.error),
        "crawled": crawled,
        "long_configured": entry.acked_at <= pulled_before,
    }


def count_rows(view: RowView, by_name: dict[str, Expression]) -> dict[str, int]:
    """All in one reading of the table."""
    query = view.rows(*(sa.func.sum(flag(condition)) for condition in by_name.values()))
    found = view.console.all(query, Access.SCAN)[0]
    return {name: int(count or 0) for name, count in zip(by_name, found, strict=True)}


def any_wait_began(view: RowView, before: int) -> bool:
    """Whether any of the ledger's clocks for pending rows was started by then."""
    of_sets = (progress.c.data_type == view.data_type.code) & (progress.c.waiting_since <= before)
    began = sa.exists().where(of_sets) | sa.exists().where(since(view) <= before)
    return bool(view.console.scalar(sa.select(began), Access.MIXED))


def examples(
    view: RowView, condition: Expression, detail: Expression | None = None
) -> list[Example]:
    """A few of the rows where it holds; without `detail`, with their last error."""
    detail = view.entry.c.last_error if detail is None else detail
    query = view.rows(view.row_id, view.live_config_id, view.current["term"], detail)
    return _read_examples(view, query.where(condition).order_by(view.row.c.id).limit(PREVIEW_ROWS))


def parked_rows(view: RowView, limit: int | None = PREVIEW_ROWS) -> list[Example]:
    """With the target that was sent, which is what to look for in PLG. Deleted rows too."""
    entry = view.entry.c
    query = sa.select(entry.row_id, entry.config_id, view.tried["term"], entry.last_error)
    return _read_examples(view, query.where(unresolved(view)).order_by(entry.row_id).limit(limit))


def unresolved(view: RowView) -> Expression:
    """The creates that only an operator can settle. A live sender's are merely in flight."""
    at_work = lease_holder(view.console, view.data_type, Operation.CREATE) is not None
    parked = view.entry.c.parked == 1 if at_work else view.parked
    return parked | (view.open_create & view.pause_failed)


def failed_pauses(view: RowView, before: int) -> list[Example]:
    """Configs that may be crawling for nobody, since before that time."""
    entry = view.entry.c
    failed = view.pause_failed & entry.config_id.is_not(None) & (entry.waiting_since <= before)
    keys = sa.select(entry.row_id).where(failed).subquery("failed")
    why = sa.literal("not paused: ").concat(entry.last_error)
    query = view.keyed(keys, view.entry_row_id, entry.config_id, view.tried["term"], why)
    return _read_examples(view, query.where(view.gone).order_by(entry.row_id))


def _read_examples(view: RowView, query: Query) -> list[Example]:
    return list(map(Example._make, view.console.all(query, Access.MIXED)))


def doubled_ids(view: RowView) -> frozenset[int]:
    """`Contested.doubled`, at a third of the cost: only a row with no id is looked up."""
    in_row = view.row.c.crawl_config_id.is_not(None)
    own = view.console_rows(view.columns.integer("crawl_config_id").label("config_id"))
    emptied = view.rows(view.entry.c.config_id).where(view.entry.c.config_id.is_not(None))
    halves = (own.where(in_row, *view.has_readable_id), emptied.where(~in_row))
    claims = sa.union_all(*(half.where(~view.gone) for half in halves)).subquery("claims")
    query = sa.select(claims).group_by(claims.c.config_id).having(sa.func.count() > 1)
    found = view.console.all(view.console.backend.large_grouping(query), Access.SCAN)
    return frozenset(config_id for (config_id,) in found) - {UNREADABLE}


def sharing(view: RowView, doubled: frozenset[int]) -> Expression:
    return ~view.gone & among(view.config_id, doubled)


def status_codes(view: RowView) -> Expression:
    sending, crawl = (
        sa.func.coalesce(view.console.backend.text(view.row.c[name]), "NULL")
        for name in ("sending_status", "crawl_status")
    )
    named = sa.literal(f"{view.row.c.sending_status.name} ").concat(sending)
    return named.concat(f", {view.row.c.crawl_status.name} ").concat(crawl)


def last_failure(view: RowView) -> Expression:
    """What PLG said of the row's latest failed crawl."""
    return (
        sa.select(results.c.message)
        .where(results.c.data_type == view.data_type.code, results.c.failed == 1)
        .where(results.c.config_id == view.live_config_id)
        .order_by(results.c.crawled_at.desc())
        .limit(1)
        .correlate(view.row, view.entry)
        .scalar_subquery()
    )


def targets(view: RowView) -> Iterator[Sequence[Any]]:
    """(row id, config id, term, kind) of every row that is not deleted, a page at a time."""
    key, current = view.row.c.id, view.current
    columns = labelled(
        row_id=view.row_id, config_id=view.row_config_id, term=current["term"], kind=current["kind"]
    )
    query = sa.select(*columns).where(~view.deleted, *view.has_readable_id)
    # Between two ids, since MySQL would copy the rows of a LIMIT to a table before packing them.
    later = key > sa.bindparam("after")
    fetch = view.console.backend.fetching(query.where(later, key <= sa.bindparam("last")))
    ids = sa.select(view.row_id).where(later, *view.has_readable_id).order_by(key)
    place = {"after": INT64.start}

    def read(connection: sa.Connection) -> Rows:
        last = connection.scalar(ids.offset(_PAGE_ROWS - 1).limit(1), {"after": place["after"]})
        place["last"] = INT64[-1] if last is None else last
        return fetch(connection, place)

    while place["after"] < INT64[-1]:
        yield from sorted(view.console.read(read), key=itemgetter(0))
        place["after"] = place["last"]


def crawled_rows(view: RowView) -> Iterator[Row]:
    """(row id, config id, term) of every active row that has a config, a page at a time."""
    query = view.rows(view.row_id, view.live_config_id, view.current["term"])
    return in_pages(view, query.where(_is_crawled(view)), view.row.c.id)


def _is_crawled(view: RowView) -> Expression:
    return ~view.gone & view.live_config_id.is_not(None) & (view.current["active"] == 1)


def in_pages(view: RowView, query: Query, key: Expression) -> Iterator[Row]:
    """`key` is the query's first column. No transaction stays open while the caller works."""
    query = query.where(key > sa.bindparam("after")).order_by(key).limit(_PAGE_ROWS)
    after = -(2**63)
    while page := view.console.all(query, after=after):
        yield from page
        if len(page) < _PAGE_ROWS:
            return
        after = page[-1][0]
