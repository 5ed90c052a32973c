"""Reading a stored set, a page at a time."""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import sqlalchemy as sa

from plg_crawler_assets.console_db.console import Console
from plg_crawler_assets.console_db.flavours import Access, Bulk, Flavour, Rows
from plg_crawler_assets.console_db.leases import of
from plg_crawler_assets.console_db.ledger_tables import pending, results
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.reasons import Operation, Reason
from plg_crawler_assets.domain.reports import PREVIEW_ROWS, Member, StoredSet
from plg_crawler_assets.domain.timing import from_stamp
from plg_crawler_assets.domain.values import Values

PAGE_ROWS = 1000
Page = Rows  # of (turn, row_id, reason, config_id)


class Pages:
    """A stored set in its order: rows never tried first, then the least recently tried."""

    def __init__(self, flavour: Flavour, data_type: DataType, operation: Operation) -> None:
        c = pending.c
        ordered = (
            sa.select(c.turn, c.row_id, c.reason, c.config_id)
            .where(of(pending, data_type, operation))
            .order_by(c.turn, c.row_id)
            .limit(sa.bindparam("limit"))
        )
        # Two queries, because no one spelling of "after (turn, row_id)" uses the key everywhere.
        turn = sa.bindparam("turn", type_=sa.BigInteger)
        self._same_turn = flavour.fetching(
            ordered.where(c.turn == turn, c.row_id > sa.bindparam("row_id"))
        )
        self._later_turns = flavour.fetching(ordered.where(c.turn > turn))
        self._place = {"turn": 0, "row_id": -(2**63)}

    def peek(self, connection: sa.Connection, limit: int = PAGE_ROWS) -> Page:
        page = list(self._same_turn(connection, {**self._place, "limit": limit}))
        # Fresh rows get pages of their own, so that a row that keeps failing cannot hold them up.
        if len(page) < limit and not (page and self._place["turn"] == 0):
            page += self._later_turns(connection, {**self._place, "limit": limit - len(page)})
        return page

    def advance(self, page: Page) -> None:
        """Apart from `peek`, since a transaction may run twice."""
        turn, row_id = max(map(itemgetter(0, 1), page))
        self._place = {"turn": turn, "row_id": row_id}


def given_members(view: RowView) -> Bulk:
    """The table that a page of a stored set fills."""
    return Bulk(view.console.flavour, turn=int, row_id=int, reason=int, config_id=int)


def stored_members(
    console: Console, data_type: DataType, operation: Operation, page_rows: int = PAGE_ROWS
) -> Iterator[Member]:
    """The stored set with its rows' present values. Of pulled results, only the failures."""
    view = RowView(console, data_type)
    given = given_members(view)
    pausing = given.c.reason.in_([int(Reason.GONE), int(Reason.ABANDONED_CREATE)])
    message = sa.select(results.c.message).where(
        results.c.data_type == data_type.code,
        results.c.config_id == given.c.config_id,
        results.c.failed == 1,
        results.c.crawled_at == given.c.turn,
    )
    query = view.keyed(
        given.table,
        sa.func.coalesce(view.entry.c.former_row_id, given.c.row_id),
        given.c.config_id,
        given.c.reason,
        given.c.turn,
        message.scalar_subquery() if operation is Operation.PULL else sa.null(),
        *view.to_send(pausing),
    )
    query = query.where(given.c.reason != int(Reason.CRAWL_SUCCEEDED))
    query = query.order_by(given.c.turn, given.c.row_id)
    pages = Pages(console.flavour, data_type, operation)

    def read(connection: sa.Connection) -> tuple[Page, Page]:
        page = pages.peek(connection, page_rows)
        return page, connection.execute(query, given.parameters(list(map(tuple, page)))).all()

    while (found := console.read(read))[0]:
        pages.advance(found[0])
        for row_id, config_id, reason, turn, text, *values, active in found[1]:
            crawled_at = from_stamp(turn) if operation is Operation.PULL else None
            shown = Values._make([*values, bool(active)])
            yield Member(row_id, config_id, Reason(reason), shown, crawled_at, text)


def describe_set(console: Console, data_type: DataType, operation: Operation) -> StoredSet:
    query = (
        sa.select(pending.c.reason, sa.func.count())
        .where(of(pending, data_type, operation), pending.c.reason != int(Reason.CRAWL_SUCCEEDED))
        .group_by(pending.c.reason)
    )
    counts = console.read(lambda connection: connection.execute(query).all(), Access.SCAN)
    by_reason = {Reason(reason): count for reason, count in sorted(counts)}
    shown = min(sum(by_reason.values()), PREVIEW_ROWS)
    return StoredSet(by_reason, list(islice(stored_members(console, data_type, operation), shown)))
