"""Why a fetch failed, sorted once into what may pass and what won't."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from plg_crawler_assets.crawler.urls import for_display

Cause = Literal[
    "timeout",
    "connection",
    "dropped",
    "certificate",
    "bad_response",
    "server_error",
    "client_error",
    "robots_unavailable",
    "robots_forbidden",
    "private_address",
    "out_of_scope",
    "duplicate",
    "bad_redirect",
    "trap",
    "too_large",
    "not_html",
    "crawler_error",
]

MAX_RETRY_AFTER_SECONDS = 86_400
_RETRYABLE = {
    "timeout",
    "connection",
    "dropped",
    "bad_response",
    "server_error",
    "robots_unavailable",
}


class FetchError(Exception):
    def __init__(
        self, cause: Cause, detail: str, url: str, retry_after: float = 0, status: int | None = None
    ) -> None:
        super().__init__(f"{detail} ({for_display(url)})")
        self.cause = cause
        self.detail = detail
        self.retry_after = retry_after
        self.status = status

    @property
    def retryable(self) -> bool:
        return self.cause in _RETRYABLE

    @property
    def hides_a_page(self) -> bool:
        """Whether there is a page, and one that may be crawled, but it could not be had."""
        refused = self.cause == "client_error" and self.status not in (404, 410)
        return refused or self.cause in ("too_large", "certificate")


def status_error(status: int, url: str, retry_after: float) -> FetchError:
    passing = status >= 500 or status in (408, 425, 429)
    cause: Cause = "server_error" if passing else "client_error"
    return FetchError(cause, f"HTTP {status}", url, retry_after, status)


def retry_after_seconds(header: str, now: datetime) -> float:
    """The wait that a Retry-After header asks for, in either form; 0 where it makes no sense."""
    if header.isascii() and header.strip().isdigit():
        return min(float(header), MAX_RETRY_AFTER_SECONDS)
    try:
        until = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0
    wait = until.replace(tzinfo=until.tzinfo or UTC) - now
    return min(max(wait.total_seconds(), 0), MAX_RETRY_AFTER_SECONDS)
