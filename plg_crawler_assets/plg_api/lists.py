"""Reading PLG's lists of failed and succeeded crawls."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from plg_crawler_assets.domain.crawl_results import CrawlResult, ResultPage
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.plg_api.client import Call, PlgClient, Session
from plg_crawler_assets.plg_api.dialect import Dialect, Request, require_int64
from plg_crawler_assets.plg_api.transport import Kind, Reply

T = TypeVar("T", bound=Hashable)
# Builds the request for the page at an offset, and reads a body as its items and `has_next`.
PageRequest = Callable[[int], Request]
PageReader = Callable[[Any], tuple[list[T], bool]]

_MAX_EMPTY_PAGES = 1000  # in a row, of a list that goes by cursor


class NoSuchList(SyncError):
    """PLG answered 404 or 405 for a list's first page."""


async def pages(
    session: Session, request: PageRequest, read: PageReader[T]
) -> AsyncIterator[list[T]]:
    """Every page that has items, by offset or by cursor as the dialect has it.

    Raises SyncError where the list cannot be read to its end.
    """
    offset, cursor, empty, seen = 0, None, 0, Counter[int]()
    while True:
        call = Call(partial(_page_request, session.plg.dialect, request, offset, cursor))
        by_cursor = cursor is not None
        reply = await _fetch(session, call, first=not (offset or by_cursor))
        (items, has_next), cursor = _read_page(session.plg, reply, read)
        empty = 0 if items else empty + 1
        seen[page := hash(frozenset(items))] += bool(items)
        seen[place := hash(cursor)] += cursor is not None
        fault = None
        # A page of one may truly come again: two crawls of a config can fail in one second.
        if seen[page] > (1 if len(items) > 1 else 3):
            fault = f"repeated a page at offset {offset:,}"
        elif seen[place] > 1 or empty > _MAX_EMPTY_PAGES:
            fault = f"gave cursors that lead nowhere at offset {offset:,}"
        elif has_next and cursor is None and (by_cursor or not items):
            lack = "gives no cursor" if by_cursor else "is empty"
            fault = (
                f"was cut short: the page at offset {offset:,} {lack}, yet says that more follow"
            )
        if fault:
            raise SyncError(f"PLG's {call.path} {fault}. It cannot be read to its end.")
        if items:
            yield items
        if cursor is None and not has_next:
            return
        offset += len(items)


def _page_request(
    dialect: Dialect, request: PageRequest, offset: int, cursor: str | None
) -> Request:
    return request(offset) if cursor is None else dialect.cursor_request(request(0), cursor)


async def _fetch(session: Session, call: Call, *, first: bool) -> Reply:
    plg = session.plg
    async with session.worker() as worker:
        reply = await session.call(worker, call)
    if first and reply and reply.status in (404, 405):
        raise NoSuchList(str(session.stopped))
    if session.stopped or reply is None:
        raise session.stopped or SyncError("The pass was stopped.")
    if reply.kind is not Kind.OK:
        raise SyncError(
            f"Cannot read {call.path} from PLG at {plg.address} (PLG_API_URL):"
            f" {plg.describe(reply)}."
        )
    return reply


def _read_page(
    plg: PlgClient, reply: Reply, read: PageReader[T]
) -> tuple[tuple[list[T], bool], str | None]:
    """What `read` makes of it, and the next page's cursor."""
    page, cursor = plg.read(
        reply, lambda body: (read(body), plg.dialect.read_cursor(reply.body, reply.headers))
    )
    return page, None if cursor in (None, "") else str(cursor)


def result_pages(
    session: Session,
    data_type: DataType,
    window: tuple[datetime, datetime],
    page_size: int,
    *,
    failed: bool,
) -> AsyncIterator[list[CrawlResult]]:
    """Every page of the window. Raises SyncError where the list cannot be read to its end."""

    def request(offset: int) -> Request:
        dialect = session.plg.dialect
        return dialect.results_request(data_type.name, *window, page_size, offset, failed)

    return pages(session, request, partial(_read_results, session.plg, failed))


async def probe(session: Session, data_type: DataType) -> datetime | None:
    """A read-only call that proves the address and the token. Returns PLG's time, if it says."""
    plg, now = session.plg, datetime.now(UTC).replace(microsecond=0)
    start = now.replace(second=0, minute=0)
    call = Call(lambda: plg.dialect.results_request(data_type.name, start, now, 1, 0, True))
    reply = await _fetch(session, call, first=True)
    _read_page(plg, reply, partial(_read_results, plg, True))
    return reply.date


def _read_results(plg: PlgClient, failed: bool, body: Any) -> ResultPage:
    results, has_next = plg.dialect.read_results(body, failed)
    for result in results:
        require_int64(result.config_id)
        result.at.astimezone(UTC)  # raises at the ends of the calendar
        if result.at.tzinfo is None:
            raise ValueError("a time has no zone: read it with Dialect.moment")
    shown = (r._replace(reason=r.reason and plg.redacted(r.reason)) for r in results)
    # The contract ends these lists at an empty page, whatever it says.
    return ResultPage(list(shown), has_next and bool(results))
