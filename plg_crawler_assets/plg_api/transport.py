"""One HTTP exchange, bounded in time and size, sorted by what PLG may have done with it."""

import asyncio
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

import httpx
import pydantic_core

from plg_crawler_assets.plg_api.dialect import Request

MAX_REPLY_BYTES = 32 * 1024 * 1024


class Kind(Enum):
    OK = auto()
    REFUSED = auto()
    TOO_LARGE = auto()
    SLOW_DOWN = auto()
    UNAUTHORISED = auto()
    WRONG_ADDRESS = auto()
    NOT_CONNECTED = auto()  # nothing was sent
    UNKNOWN = auto()


_KINDS = {
    **dict.fromkeys((401, 403), Kind.UNAUTHORISED),
    **dict.fromkeys((404, 405, 407, *range(300, 400)), Kind.WRONG_ADDRESS),
    **dict.fromkeys((429, 503), Kind.SLOW_DOWN),
    408: Kind.UNKNOWN,
    413: Kind.TOO_LARGE,
}


@dataclass(frozen=True)
class Reply:
    kind: Kind
    status: int | None = None
    body: bytes = b""
    trouble: str | None = None  # why there is no reply, or no whole body
    retry_after: float | None = None
    date: datetime | None = None  # on PLG's clock


async def exchange(client: httpx.AsyncClient, request: Request, seconds: float) -> Reply:
    content = None if request.json is None else pydantic_core.to_json(request.json)
    headers = {**({"Content-Type": "application/json"} if content else {}), **request.headers}
    prepared = client.build_request(
        request.method,
        request.path,
        params=request.params or None,
        headers=headers,
        content=content,
    )
    try:
        async with asyncio.timeout(seconds):
            response, body, trouble = await _send(client, prepared)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        return Reply(Kind.NOT_CONNECTED, trouble=f"no connection could be made ({_cause(error)})")
    except TimeoutError:
        return Reply(Kind.UNKNOWN, trouble=f"no whole reply in {seconds:g} s (PLG_TIMEOUT_SECONDS)")
    except (httpx.TransportError, OSError) as error:
        return Reply(Kind.UNKNOWN, trouble=f"the connection was lost ({_cause(error)})")
    status, date = response.status_code, _http_date(response.headers.get("Date"))
    kind = _KINDS.get(status) or {2: Kind.OK, 4: Kind.REFUSED}.get(status // 100, Kind.UNKNOWN)
    return Reply(
        kind, status, body, trouble, _wait(response.headers.get("Retry-After"), date), date
    )


async def _send(
    client: httpx.AsyncClient, request: httpx.Request
) -> tuple[httpx.Response, bytes, str | None]:
    response = await client.send(request, stream=True)
    try:
        return response, *await _read(response)
    finally:
        await response.aclose()


async def _read(response: httpx.Response) -> tuple[bytes, str | None]:
    # We ask for no compression. Should it come anyway, httpx would unpack it with no limit.
    packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "deflate")
    unpack = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress if packed else None
    body = bytearray()
    async for chunk in response.aiter_raw():
        try:
            body += unpack(chunk, MAX_REPLY_BYTES + 1 - len(body)) if unpack else chunk
        except zlib.error:
            return b"", "a body that does not unpack"
        if len(body) > MAX_REPLY_BYTES:
            return b"", "a body of over 32 MB"
    return bytes(body), None


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__


def _http_date(text: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text or "")
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _wait(retry_after: str | None, server_now: datetime | None) -> float | None:
    """Retry-After in seconds. A date is on PLG's clock, so it is measured against PLG's Date."""
    text = (retry_after or "").strip()
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    until = _http_date(text)
    return (until - (server_now or datetime.now(UTC))).total_seconds() if until else None
