"""The crawler's own routes, beyond those of plg-api.yaml."""

from typing import Any

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from plg_crawler_assets.contract import Problem

PREFIX = "/api/v1"
SCHEMA_PATH = f"{PREFIX}/openapi.json"

_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem} for status in (401, 404, 413, 422, 503)
}


def v1_routes(*parts: APIRouter) -> APIRouter:
    # RequireToken does the checking; this only names the token in the schema.
    token = Depends(HTTPBearer(auto_error=False))
    router = APIRouter(prefix=PREFIX, responses=_ERRORS, dependencies=[token])
    for part in parts:
        router.include_router(part)
    return router
