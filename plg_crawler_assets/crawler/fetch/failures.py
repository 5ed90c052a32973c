"""Why a fetch failed, sorted once into what is worth a retry and what is not."""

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
    "not_json",
    "blocked",
    "fields_missing",
    "no_items",
    "wrong_page",
    "crawler_error",
]

_RETRYABLE = {
    "timeout",
    "connection",
    "dropped",
    "bad_response",
    "server_error",
    "robots_unavailable",
    "blocked",
}
_HIDING = {
    "too_large",
    "certificate",
    "not_json",
    "bad_redirect",
    "out_of_scope",
    "private_address",
}


class FetchError(Exception):
    def __init__(
        self, cause: Cause, detail: str, url: str, retry_after: float = 0, status: int | None = None
    ) -> None:
        super().__init__(f"{detail} ({for_display(url)})")
        self.cause = cause
        self.detail = detail
        self.url = url
        self.retry_after = retry_after
        self.status = status

    @property
    def retryable(self) -> bool:
        return self.cause in _RETRYABLE

    @property
    def hides_a_page(self) -> bool:
        """Whether there is a page, and one that may be crawled, but it could not be had."""
        refused = self.cause == "client_error" and self.status not in (404, 410)
        return refused or self.cause in _HIDING


def status_error(status: int, url: str, retry_after: float) -> FetchError:
    retryable = status >= 500 or status in (408, 425, 429)
    cause: Cause = "server_error" if retryable else "client_error"
    return FetchError(cause, f"HTTP {status}", url, retry_after, status)
