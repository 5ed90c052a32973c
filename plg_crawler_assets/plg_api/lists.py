"""Reading PLG's lists of failed and succeeded crawls, and the bundled crawler's records."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel

from plg_crawler_assets.contract import MAX_PAGE, RecordPage, RecordSummary
from plg_crawler_assets.domain.crawl_results import CrawlResult, ResultPage
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.plg_api.client import Call, PlgClient, Session
from plg_crawler_assets.plg_api.dialect import Request, require_int64
from plg_crawler_assets.plg_api.transport import Kind, Reply


async def result_pages(
    session: Session,
    data_type: DataType,
    window: tuple[datetime, datetime],
    page_size: int,
    *,
    failed: bool,
) -> AsyncIterator[list[CrawlResult]]:
    """Every page of the window. Raises SyncError where the list cannot be read to its end."""
    dialect, offset, seen = session.plg.dialect, 0, Counter[int]()
    while True:
        request = dialect.results_request(data_type.name, *window, page_size, offset, failed)
        _, (results, has_next) = await _page(session, request, failed)
        if not results:
            return
        seen[fingerprint := hash(frozenset(results))] += 1
        # A page of one may truly come again: two crawls of a config can fail in one second.
        if seen[fingerprint] > (1 if len(results) > 1 else 3):
            raise SyncError(
                f"PLG's {request.path} repeated a page at offset {offset}, so the pull cannot be"
                " complete. The next one covers the same time again."
            )
        yield results
        if not has_next:
            return
        offset += len(results)


async def probe(session: Session, data_type: DataType) -> datetime | None:
    """A read-only call that proves the address and the token. Returns PLG's time, if it says."""
    now = datetime.now(UTC).replace(microsecond=0)
    start = now.replace(second=0, minute=0)
    request = session.plg.dialect.results_request(data_type.name, start, now, 1, 0, True)
    reply, _ = await _page(session, request, failed=True)
    return reply.date


async def _page(session: Session, request: Request, failed: bool) -> tuple[Reply, ResultPage]:
    plg = session.plg
    async with session.worker() as worker:
        reply = await session.call(worker, Call(request))
    if session.stopped or reply is None:
        raise session.stopped or SyncError("The pass was stopped.")
    if reply.kind is not Kind.OK:
        raise SyncError(
            f"Cannot read {request.path} from PLG at {plg.address} (PLG_API_URL):"
            f" {plg.describe(reply)}."
        )

    def read(body: bytes) -> ResultPage:
        results, has_next = plg.dialect.read_results(body, failed)
        for result in results:
            require_int64(result.config_id)
            result.at.astimezone(UTC)  # raises at the ends of the calendar
            if result.at.tzinfo is None:
                raise ValueError("a time has no zone: read it with Dialect.moment")
        shown = (r._replace(reason=r.reason and plg.redacted(r.reason)) for r in results)
        return ResultPage(list(shown), has_next)

    return reply, plg.read(reply, read)


M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class ServedRecords:
    plg: PlgClient

    def page(self, data_type: str, prefix: str, after: int) -> RecordPage:
        choice = {"data_type": data_type, "reference_prefix": prefix}
        query = {**choice, "after": str(after), "limit": str(MAX_PAGE)}
        return self._get("/api/v1/records", query, RecordPage)

    def summary(self, data_type: str, prefix: str) -> RecordSummary:
        choice = {"data_type": data_type, "reference_prefix": prefix}
        return self._get("/api/v1/records/summary", choice, RecordSummary)

    def _get(self, path: str, query: Mapping[str, str], model: type[M]) -> M:
        request = Request("GET", path, self.plg.dialect.headers(), query)
        reading = self._read(request, model)
        if not _loop_is_running():
            return asyncio.run(reading)
        # As in a notebook. Otherwise no thread is used, so that Ctrl-C stops the wait.
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(asyncio.run, reading).result()

    async def _read(self, request: Request, model: type[M]) -> M:
        plg = self.plg
        async with plg.session() as session, session.worker() as worker:
            reply = await session.call(worker, Call(request))
        if reply and reply.kind is Kind.WRONG_ADDRESS:
            raise SyncError(
                f"{plg.address} serves no records ({plg.describe(reply)}); only the bundled"
                " crawler does. Check PLG_API_URL, or unset it to read the crawler's database."
            )
        if session.stopped or reply is None:
            raise session.stopped or SyncError("The read was stopped.")
        if reply.kind is not Kind.OK:
            raise SyncError(
                f"Cannot read records from {plg.address} (PLG_API_URL): {plg.describe(reply)}."
            )
        return plg.read(reply, model.model_validate_json)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
