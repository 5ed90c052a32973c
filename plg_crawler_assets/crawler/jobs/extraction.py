"""The products of saved pages and addresses, with no job and no sources file."""

import asyncio
import gzip
import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits, Scope
from plg_crawler_assets.crawler.fetch.session import Session
from plg_crawler_assets.crawler.fetch.transport import Reply
from plg_crawler_assets.crawler.models import Fields
from plg_crawler_assets.crawler.parse.page import Page, PageError
from plg_crawler_assets.crawler.parse.product.auto import read_product
from plg_crawler_assets.crawler.parse.robot_checks import robot_check
from plg_crawler_assets.crawler.urls import for_display, host_of, normalise

_LIMITS = Limits()
_ADDRESS = re.compile("[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def extract(places: Sequence[str], proxies: Sequence[str], show: Callable[[Fields], None]) -> int:
    """Show each one's fields, or its `error`, in order. Returns how many had an error."""

    async def read_all() -> int:
        failed = 0
        async with Fetcher(Clock(), _LIMITS, proxies) as fetcher:
            for place in places:
                is_address = _ADDRESS.match(place)
                try:
                    found = read_product(
                        await _fetch(fetcher, place) if is_address else _open(place)
                    )
                except FetchError as error:
                    found = {"error": str(error) if is_address else f"{error.detail} ({place})"}
                except PageError as error:
                    found = {"error": f"{error} ({for_display(place) if is_address else place})"}
                failed += "error" in found
                show(found)
        return failed

    return asyncio.run(read_all())


async def _fetch(fetcher: Fetcher, address: str) -> Page:
    """As a job would. Only the host that was typed may have a private address."""
    if (url := normalise(address)) is None:
        raise PageError("it is not a whole http:// or https:// address")
    scope = Scope(None, frozenset({host_of(url)}))
    reply = await fetcher.fetch(url, scope, lambda _: True, Session(find_block=_find_block))
    if vendor := _find_block(reply):
        raise fetcher.blocked(reply, scope, vendor)
    return Page(reply.url, reply.content_type, reply.body)


def _find_block(reply: Reply) -> str | None:
    return robot_check(reply.status, reply.headers, reply.body)


def _open(name: str) -> Page:
    try:
        with Path(name).open("rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            body = (gzip.GzipFile(fileobj=file) if is_packed else file).read(_LIMITS.max_bytes + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise PageError("the gzip file is damaged") from None
    except OSError as error:
        raise PageError(f"cannot read the file: {error.strerror}") from None
    if len(body) > _LIMITS.max_bytes:
        raise PageError(f"the page is larger than {_LIMITS.max_bytes // 2**20} MiB")
    if vendor := robot_check(200, {}, body):
        raise PageError(f"blocked by {vendor}")
    return Page("about:blank", _content_type(body), body)


def _content_type(body: bytes) -> str:
    """A page that was saved as UTF-8 often still declares the encoding that it was served in."""
    try:
        is_utf8 = not body.decode().isascii()
    except UnicodeDecodeError:
        is_utf8 = False
    return "text/html; charset=utf-8" if is_utf8 else "text/html"
