"""One HTTP exchange, bounded in time and size, sorted by what PLG may have done with it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum, auto
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import httpx
import pydantic_core

from plg_crawler_assets.http_replies import decompress, http_date, retry_after
from plg_crawler_assets.plg_api.dialect import Request

MAX_REPLY_BYTES = 32 * 1024 * 1024
_TOO_LARGE = "a body of over 32 MB"
_SENDING = "http11.send_request_headers.started"  # an event of httpx's `trace` extension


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
    **dict.fromkeys(range(200, 300), Kind.OK),
    # Above these, gateways have codes of their own for a request that they gave up on, such as 499.
    **dict.fromkeys((*range(400, 432), 451), Kind.REFUSED),
    **dict.fromkeys((401, 403), Kind.UNAUTHORISED),
    **dict.fromkeys((404, 405, 407, 421, *range(300, 400)), Kind.WRONG_ADDRESS),
    **dict.fromkeys((425, 429, 503), Kind.SLOW_DOWN),
    # A server may have stored before it finds no acceptable format, or before a later step fails.
    **dict.fromkeys((406, 408, 424), Kind.UNKNOWN),
    413: Kind.TOO_LARGE,
}
# A gateway answers 503 when PLG dies after storing, and a server may redirect once it has stored.
_PROVE_NOTHING = {503, *range(300, 400)} - {301, 307, 308}


@dataclass(frozen=True)
class Reply:
    kind: Kind
    status: int | None = None
    body: bytes = b""
    trouble: str | None = None  # why there is no reply, or no whole body
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def in_doubt(self) -> bool:
        """Whether this is a failure after which PLG may hold what was sent."""
        return self.kind is Kind.UNKNOWN or self.status in _PROVE_NOTHING

    @property
    def date(self) -> datetime | None:
        """On PLG's clock."""
        return http_date(self.headers.get("Date"))

    @property
    def retry_after(self) -> float:
        # A date in Retry-After is on PLG's clock, so it is measured against PLG's Date.
        return retry_after(self.headers.get("Retry-After"), self.date or datetime.now(UTC))


class Withheld(Exception):
    """An exchange's gate raises this to send nothing after all."""


Gate = Callable[[], Awaitable[None]]


def redact(text: str, secrets: Iterable[str | None]) -> str:
    """A server may echo what it was sent, as it came or escaped."""
    for secret in filter(None, secrets):
        for spelling in _spellings(secret):
            text = text.replace(spelling, "***")
    return text


@lru_cache
def _spellings(secret: str) -> list[str]:
    in_json = json.dumps(secret)[1:-1]
    as_php_writes_json = in_json.replace("/", "\\/")
    spellings = {secret, in_json, as_php_writes_json, quote(secret, safe="")}
    return sorted(spellings, key=len, reverse=True)


def prepare(client: httpx.AsyncClient, request: Request, url: httpx.URL) -> httpx.Request:
    """`url` is that of the request's path."""
    content = None if request.json is None else pydantic_core.to_json(request.json)
    headers = {**({"Content-Type": "application/json"} if content else {}), **request.headers}
    return client.build_request(
        request.method, url, params=request.params or None, headers=headers, content=content
    )


async def exchange(
    client: httpx.AsyncClient, request: httpx.Request, seconds: float, gate: Gate | None = None
) -> Reply:
    """`gate` is awaited once there is a connection, just before the first byte leaves."""
    deadline, sent = asyncio.timeout(seconds), False

    # An error's type does not tell a proxy that failed our CONNECT from a PLG that failed us.
    async def trace(event: str, details: dict[str, Any]) -> None:
        nonlocal sent
        if event == _SENDING and details["request"].method != b"CONNECT":
            if gate:
                deadline.reschedule(None)
                await gate()
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)
            sent = True

    request.extensions = {**request.extensions, "trace": trace}
    try:
        async with deadline:
            response, body, trouble = await _send(client, request)
    except (httpx.TransportError, OSError) as error:
        timed_out = isinstance(error, TimeoutError)
        cause = f"{seconds:g} s, PLG_TIMEOUT_SECONDS" if timed_out else _cause(error)
        if isinstance(error, httpx.LocalProtocolError):
            return Reply(Kind.NOT_CONNECTED, trouble=f"the request is not valid HTTP ({cause})")
        if not sent:
            return Reply(Kind.NOT_CONNECTED, trouble=f"no connection could be made ({cause})")
        what = "no whole reply came in time" if timed_out else "the connection was lost"
        return Reply(Kind.UNKNOWN, trouble=f"{what} ({cause})")
    status = response.status_code
    return Reply(_KINDS.get(status, Kind.UNKNOWN), status, body, trouble, response.headers)


async def _send(
    client: httpx.AsyncClient, request: httpx.Request
) -> tuple[httpx.Response, bytes, str | None]:
    response = await client.send(request, stream=True)
    try:
        return response, *await _read(response)
    finally:
        await response.aclose()
        # The two refer to each other, which would keep the request's body until a collection.
        response.stream = httpx.ByteStream(b"")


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
