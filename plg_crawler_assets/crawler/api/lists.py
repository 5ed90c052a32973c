"""/failed-list and /succeeded-list."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, Field

from plg_crawler_assets.contract import DataTypeName, Failure, FailurePage, Success, SuccessPage
from plg_crawler_assets.crawler.jobs.rules import Outcome
from plg_crawler_assets.crawler.store.history import Ending, History

MAX_PAGE = 1000
_MAX_OFFSET = 2**62
_EARLIEST, _LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _written_out(value: Any) -> Any:
    """Pydantic would read 20260101 as seconds since 1970, and the list would be empty."""
    if not re.match(r"\d{4}-\d\d-\d\d[Tt ][\d:.]+([Zz]|[+-].*)$", str(value)):
        raise ValueError("it must be like 2026-01-31T09:00:00+09:00, with the + sent as %2B")
    return value


# Clamped, because the calendar's very ends overflow on the way to UTC.
Bound = Annotated[
    AwareDatetime,
    BeforeValidator(_written_out),
    AfterValidator(lambda moment: min(max(moment, _EARLIEST), _LATEST)),
]


class Window(BaseModel):
    data_type: DataTypeName
    start_date: Bound
    end_date: Bound
    limit: int = Field(100, ge=1)
    offset: int = Field(0, ge=0)


def list_routes(history: History) -> APIRouter:
    router = APIRouter()

    def page(window: Window, outcome: Outcome) -> tuple[list[Ending], bool]:
        limit, offset = min(window.limit, MAX_PAGE), min(window.offset, _MAX_OFFSET)
        dates = (window.start_date, window.end_date)
        endings = history.endings(window.data_type, outcome, dates, limit + 1, offset)
        return endings[:limit], len(endings) > limit

    @router.get("/failed-list")
    def failed_list(window: Annotated[Window, Query()]) -> FailurePage:
        endings, has_next = page(window, Outcome.FAILED)
        data = [
            Failure(config_id=job_id, failed_at=at.isoformat(), reason=reason)
            for job_id, at, reason in endings
        ]
        return FailurePage(data=data, has_next=has_next)

    @router.get("/succeeded-list")
    def succeeded_list(window: Annotated[Window, Query()]) -> SuccessPage:
        endings, has_next = page(window, Outcome.SUCCEEDED)
        data = [Success(config_id=job_id, succeeded_at=at.isoformat()) for job_id, at, _ in endings]
        return SuccessPage(data=data, has_next=has_next)

    return router
