"""/failed-list and /succeeded-list."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from plg_crawler_assets.contract import DataTypeName, Failure, FailurePage, Success, SuccessPage
from plg_crawler_assets.crawler.api.parameters import Bound
from plg_crawler_assets.crawler.jobs.rules import Outcome
from plg_crawler_assets.crawler.store.history import Ending, History

MAX_PAGE = 1000
_MAX_OFFSET = 2**62


class Window(BaseModel):
    data_type: DataTypeName
    start_date: Bound
    end_date: Bound
    limit: int = Field(100, ge=1)
    offset: int = Field(0, ge=0)


def list_routes(history: History) -> APIRouter:
    router = APIRouter(include_in_schema=False)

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
