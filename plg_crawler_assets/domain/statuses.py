"""The console's status codes, which differ from one console to the next."""

from dataclasses import dataclass
from typing import NamedTuple


class SendingCodes(NamedTuple):
    not_sent: int
    sent: int
    error: int


class CrawlCodes(NamedTuple):
    new: int
    crawling: int
    success: int
    error: int


@dataclass(frozen=True)
class StatusCodes:
    sending: SendingCodes
    crawl: CrawlCodes
    active: tuple[int, ...]

    def sending_name(self, code: int | None) -> str:
        return _name(code, self.sending, ("NotSent", "Sent", "Error"))

    def crawl_name(self, code: int | None) -> str:
        return _name(code, self.crawl, ("New", "Crawling", "Success", "Error"))


def _name(code: int | None, codes: tuple[int, ...], names: tuple[str, ...]) -> str:
    if code in codes:
        return names[codes.index(code)]
    return f"unknown ({'NULL' if code is None else code})"
