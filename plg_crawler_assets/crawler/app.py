"""The crawler's parts, put together as one ASGI application behind a bearer token."""

import contextlib
import hmac
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from plg_crawler_assets.contract import Problem
from plg_crawler_assets.crawler.api.configs import bulk_routes, list_routes
from plg_crawler_assets.crawler.api.jobs import job_changing_routes, job_reading_routes
from plg_crawler_assets.crawler.api.monitoring import monitoring_routes
from plg_crawler_assets.crawler.api.problems import answer_errors_as_problems, problem
from plg_crawler_assets.crawler.api.results import result_routes
from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.fetch.fetcher import Fetcher, Limits
from plg_crawler_assets.crawler.frontier.server import Frontier
from plg_crawler_assets.crawler.jobs.intake import Intake
from plg_crawler_assets.crawler.jobs.runner import Runner
from plg_crawler_assets.crawler.jobs.scheduler import Scheduler, pruning
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.sources.file import SourcesFile
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.jobs import Configs, JobTable
from plg_crawler_assets.crawler.store.links import LinkTable
from plg_crawler_assets.crawler.store.queue import Queue
from plg_crawler_assets.crawler.store.results import Documents, DocumentTable, Records
from plg_crawler_assets.crawler.store.runs import History, Runs


def build_app(
    settings: CrawlerSettings, sources: SourcesFile, database: Database, clock: Clock
) -> FastAPI:
    """Jobs run for as long as the application does."""
    retry_base = settings.crawler_retry_base_seconds
    fetcher = Fetcher(clock, Limits(robots_retry_seconds=retry_base), settings.proxies())
    documents, index_is_healthy = _documents(settings, sources, database)
    frontier = Frontier(LinkTable(database, clock), documents, sources, fetcher, retry_base)
    runs = Runs(database, clock, retry_base, documents)
    runner = Runner(runs, sources, fetcher, clock, frontier=frontier)
    scheduler = Scheduler(Queue(database, clock), runner, settings.crawler_jobs_per_source)
    history, jobs = History(database), JobTable(database, clock)

    @contextlib.asynccontextmanager
    async def crawling(_: FastAPI) -> AsyncIterator[None]:
        async with (
            fetcher,
            frontier.running(),
            scheduler.running(),
            pruning(history, clock, settings.crawler_history_days),
        ):
            yield

    app = FastAPI(
        title="plg-crawler",
        lifespan=crawling,
        openapi_url=SCHEMA_PATH,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.add_middleware(RequireToken, token=settings.token())
    answer_errors_as_problems(app)
    app.include_router(bulk_routes(Intake(Configs(database, clock), sources), scheduler.wake))
    app.include_router(list_routes(history))
    app.include_router(monitoring_routes(jobs, history, runner.metrics.registry, index_is_healthy))
    app.include_router(
        v1_routes(
            job_reading_routes(jobs, history),
            job_changing_routes(jobs, sources, scheduler.wake),
            result_routes(Records(database), documents),
        )
    )
    return app


def _documents(
    settings: CrawlerSettings, sources: SourcesFile, database: Database
) -> tuple[Documents, Callable[[], bool] | None]:
    """The store and, if it is not the database, its health check."""
    if settings.crawler_search_url is None:
        return DocumentTable(database), None
    # Its client is slow to import, and most servers have no index.
    from plg_crawler_assets.crawler.store.search_index import SearchIndex

    index = SearchIndex(settings.crawler_search_url.get_secret_value())
    # The login may have rights to the sources' indices alone.
    return index, lambda: index.is_healthy(sources.current().sources[0].name)


PREFIX = "/api/v1"
SCHEMA_PATH = f"{PREFIX}/openapi.json"

_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem} for status in (401, 404, 413, 422, 503)
}


def v1_routes(*parts: APIRouter) -> APIRouter:
    """The crawler's own routes, beyond those of plg-api.yaml."""
    # RequireToken does the checking; this only names the token in the schema.
    token = Depends(HTTPBearer(auto_error=False))
    router = APIRouter(prefix=PREFIX, responses=_ERRORS, dependencies=[token])
    for part in parts:
        router.include_router(part)
    return router


OPEN_PATHS = ("/health",)


class RequireToken:
    """Checks the token ahead of routing, so that no route can be left open by mistake."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in OPEN_PATHS or self._is_known(scope):
            await self._app(scope, receive, send)
        else:
            challenge = {"WWW-Authenticate": "Bearer"}
            await problem(401, "the token is missing or wrong", challenge)(scope, receive, send)

    def _is_known(self, scope: Scope) -> bool:
        scheme, _, given = Headers(scope=scope).get("Authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
        return matches and scheme.lower() == "bearer"
