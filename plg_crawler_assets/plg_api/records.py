"""Reading records from the bundled crawler's API. No other PLG serves them."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.plg_api.client import Call, PlgClient
from plg_crawler_assets.plg_api.dialect import Request
from plg_crawler_assets.plg_api.transport import Kind
from plg_crawler_assets.records_contract import MAX_PAGE, RecordPage, RecordSummary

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
        async with plg.session() as session, session.lane() as lane:
            reply = await session.call(lane, Call(request))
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
