"""A link on its way through the frontier, and which links are let in."""

import re
from collections import OrderedDict
from collections.abc import Collection, Iterable
from typing import NamedTuple
from urllib.parse import unquote_plus

from plg_crawler_assets.crawler.fetch.failures import FetchError
from plg_crawler_assets.crawler.urls import is_trap

RECENT_URLS = 20_000

_HEAVY = re.compile(
    r"\.(7z|aac|apk|avi|avif|bin|bmp|bz2|css|csv|deb|dmg|docx?|eot|epub|exe|flac|flv|gif|gz|heic"
    r"|ico|iso|jar|jpe?g|js|m4[av]|mkv|mov|mp[34]|mpe?g|msi|od[pst]|og[gv]|otf|pdf|png|pptx?|psd"
    r"|rar|rpm|svg|tar|tgz|tiff?|ttf|wav|web[mp]|whl|wmv|woff2?|xlsx?|xz|zip|zst)",
    re.IGNORECASE,
)


class Link(NamedTuple):
    url: str
    depth: int
    source_name: str = ""
    via: str = ""
    """The URLs that redirected to it, with spaces between."""
    tries: int = 0


class Ending(NamedTuple):
    link: Link
    error: FetchError | None = None
    retry_seconds: float | None = None
    """None if the link is finished with."""


def admitted(url: str, keep_params: Collection[str]) -> str | None:
    """The URL to queue for a link, with only the kept parameters; None if it is dropped."""
    page, _, query = url.partition("?")
    if _HEAVY.fullmatch(page, page.rfind(".")):
        return None
    if query:
        pairs = [p for p in query.split("&") if unquote_plus(p.partition("=")[0]) in keep_params]
        if not pairs:
            return None
        page += "?" + "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0]))
    return None if is_trap(page) else page


class Recent:
    """The URLs seen last, which spares the ledger's unique key nearly all duplicates."""

    def __init__(self, size: int = RECENT_URLS) -> None:
        self._size = size
        self._depths: OrderedDict[str, int] = OrderedDict()

    def news(self, urls: Iterable[str], depth: int) -> list[str]:
        """Those not lately seen at this depth or nearer the start."""
        depths, news = self._depths, []
        for url in urls:
            if depths.get(url, depth + 1) > depth:
                depths[url] = depth
                news.append(url)
            depths.move_to_end(url)
        while len(depths) > self._size:
            depths.popitem(last=False)
        return news
