"""Reading the bundled crawler's records and their views, which no other PLG serves."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from plg_crawler_assets.contract import MAX_PAGE, RecordPage, RecordSummary
from plg_crawler_assets.contract_views import (
    Arrival,
    Change,
    Choice,
    JobHistory,
    LatestRun,
    NullRise,
    Overview,
    ViewPage,
)
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.plg_api.client import TRIES, Call, PlgClient
from plg_crawler_assets.plg_api.dialect import Request
from plg_crawler_assets.plg_api.transport import Kind

M = TypeVar("M", bound=BaseModel)


class NotServedError(SyncError):
    """PLG is not the bundled crawler, or is an older release of it."""


@dataclass(frozen=True)
class ServedRecords:
    plg: PlgClient
    timeout: float | None = None
    """Seconds for a single try, for a caller that has other things to do."""

    def page(self, choice: Choice, after: int) -> RecordPage:
        return self._get("", _paged(choice, after), RecordPage)

    def latest(self, choice: Choice, after: int) -> ViewPage[LatestRun]:
        return self._get("/latest", _paged(choice, after), ViewPage[LatestRun])

    def changes(self, choice: Choice, after: int) -> ViewPage[Change]:
        return self._get("/changes", _paged(choice, after), ViewPage[Change])

    def summary(self, choice: Choice) -> RecordSummary:
        return self._get("/summary", _query(choice), RecordSummary)

    def overview(self, choice: Choice) -> Overview:
        return self._get("/overview", _query(choice), Overview)

    def arrivals(self, choice: Choice, after: int) -> ViewPage[Arrival]:
        return self._get("/arrivals", _paged(choice, after), ViewPage[Arrival])

    def null_rises(self, choice: Choice) -> list[NullRise]:
        return self._get("/nulls", _query(choice), ViewPage[NullRise]).data

    def history(self, job_id: int) -> JobHistory | None:
        try:
            return self._get(f"/history/{job_id}", {}, JobHistory)
        except NotServedError:
            return None

    def _get(self, route: str, query: Mapping[str, str], model: type[M]) -> M:
        call = Call(
            lambda: Request("GET", f"/api/v1/records{route}", self.plg.dialect.headers(), query),
            tries=1 if self.timeout else TRIES,
        )
        reading = self._read(call, model)
        if not _loop_is_running():
            return asyncio.run(reading)
        # As in a notebook. Otherwise no thread is used, so that Ctrl-C stops the wait.
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(asyncio.run, reading).result()

    async def _read(self, call: Call, model: type[M]) -> M:
        plg = self.plg
        cannot = f"Cannot read records from {plg.address} (PLG_API_URL)"
        try:
            async with (
                asyncio.timeout(self.timeout),
                plg.session(None) as session,
                session.worker() as worker,
            ):
                reply = await session.call(worker, call)
        except TimeoutError:
            raise SyncError(f"{cannot}: no reply in {self.timeout:g} s.") from None
        if reply and reply.kind is Kind.WRONG_ADDRESS:
            raise NotServedError(
                f"{plg.address} serves no {call.path} ({plg.describe(reply)}); only the bundled"
                " crawler of this release does. Check PLG_API_URL, or unset it to read the"
                " crawler's database."
            )
        if session.stopped or reply is None:
            raise session.stopped or SyncError("The read was stopped.")
        if reply.kind is not Kind.OK:
            raise SyncError(f"{cannot}: {plg.describe(reply)}.")
        return plg.read(reply, model.model_validate_json)


def _query(choice: Choice) -> dict[str, str]:
    since = {"since": choice.since.isoformat()} if choice.since else {}
    return {"data_type": choice.data_type, "reference_prefix": choice.reference_prefix, **since}


def _paged(choice: Choice, after: int) -> dict[str, str]:
    return _query(choice) | {"after": str(after), "limit": str(MAX_PAGE)}


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
