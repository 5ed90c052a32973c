"""One HTTP exchange, bounded in time and size, sorted by what PLG may have done with it."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto

import httpx
import pydantic_core

from plg_crawler_assets.http_replies import decompress, http_date, retry_after
from plg_crawler_assets.plg_api.dialect import Request

MAX_REPLY_BYTES = 32 * 1024 * 1024
_TOO_LARGE = "a body of over 32 MB"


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
    retry_after: float = 0
    date: datetime | None = None  # on PLG's clock


def encode_body(request: Request) -> bytes | None:
    return None if request.json is None else pydantic_core.to_json(request.json)


async def exchange(
    client: httpx.AsyncClient, request: Request, content: bytes | None, seconds: float
) -> Reply:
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
    status, date = response.status_code, http_date(response.headers.get("Date"))
    kind = _KINDS.get(status) or {2: Kind.OK, 4: Kind.REFUSED}.get(status // 100, Kind.UNKNOWN)
    # A date in Retry-After is on PLG's clock, so it is measured against PLG's Date.
    wait = retry_after(response.headers.get("Retry-After"), date or datetime.now(UTC))
    return Reply(kind, status, body, trouble, wait, date)


async def _send(
    client: httpx.AsyncClient, request: httpx.Request
) -> tuple[httpx.Response, bytes, str | None]:
    response = await client.send(request, stream=True)
    try:
        return response, *await _read(response)
    finally:
        await response.aclose()


async def _read(response: httpx.Response) -> tuple[bytes, str | None]:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            return b"", _TOO_LARGE
    # We ask for no compression, but it may come anyway.
    if (coding := response.headers.get("Content-Encoding", "").lower()) not in ("gzip", "deflate"):
        return bytes(body), None
    content, damaged = decompress(bytes(body), coding, MAX_REPLY_BYTES)
    if damaged:
        return b"", "a body that does not unpack"
    return (b"", _TOO_LARGE) if len(content) > MAX_REPLY_BYTES else (content, None)


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__
