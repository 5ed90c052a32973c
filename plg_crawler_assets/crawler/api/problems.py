"""Every error as the contract's Problem: a status, and a message that repeats no input."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from plg_crawler_assets.crawler.models import IllegalChangeError
from plg_crawler_assets.crawler.store.database import StoreDownError
from plg_crawler_assets.crawler.store.jobs import NoSuchJobError

log = logging.getLogger(__name__)


def problem(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"message": message}, status, headers)


def describe(errors: Sequence[Mapping[str, Any]]) -> str:
    """The first of pydantic's errors, by its place."""
    place = ".".join(map(str, errors[0]["loc"])) or "the body"
    more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
    return f"{place}: {errors[0]['msg'].removeprefix('Value error, ')}{more}"


def _allowed_methods(app: FastAPI, request: Request) -> str:
    """Starlette would name only those of the first route with this path."""

    def is_served(method: str) -> bool:
        scope = {**request.scope, "method": method}
        return any(route.matches(scope)[0] is Match.FULL for route in app.routes)

    return ", ".join(filter(is_served, ("GET", "POST", "PUT")))


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 405:
            return problem(405, error.detail, {"Allow": _allowed_methods(app, request)})
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, describe(error.errors()))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(_: Request, error: ClientDisconnect) -> JSONResponse:
        return problem(400, "the body was cut short")

    @app.exception_handler(NoSuchJobError)
    async def no_such_job(_: Request, error: NoSuchJobError) -> JSONResponse:
        return problem(404, "no job has this id")

    @app.exception_handler(IllegalChangeError)
    async def illegal(_: Request, error: IllegalChangeError) -> JSONResponse:
        return problem(409, str(error))

    @app.exception_handler(StoreDownError)
    async def store_down(_: Request, error: StoreDownError) -> JSONResponse:
        log.error("A request was turned away, since %s is down: %s", error.store, error)
        return problem(503, f"{error.store} is unavailable", {"Retry-After": "5"})
