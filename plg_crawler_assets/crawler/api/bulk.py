"""/bulk-create and /bulk-update."""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Request
from pydantic import ValidationError

from plg_crawler_assets.contract import MAX_BATCH, Batch, BatchResult
from plg_crawler_assets.crawler.api.bodies import read_body
from plg_crawler_assets.crawler.api.problems import describe
from plg_crawler_assets.crawler.jobs.intake import Intake


def bulk_routes(intake: Intake, on_new_work: Callable[[], None]) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post("/bulk-create", status_code=201)
    async def bulk_create(request: Request) -> BatchResult:
        result = await asyncio.to_thread(intake.create, await _read_batch(request))
        on_new_work()
        return result

    @router.put("/bulk-update")
    async def bulk_update(request: Request) -> BatchResult:
        batch = await _read_batch(request)
        for index, config in enumerate(batch.configs):
            if config.id is None:
                raise HTTPException(422, f"configs.{index}.id: Field required")
        result = await asyncio.to_thread(intake.update, batch)
        on_new_work()
        return result

    return router


async def _read_batch(request: Request) -> Batch:
    try:
        return Batch.model_validate_json(await read_body(request))
    except ValidationError as error:
        errors = error.errors(include_input=False, include_url=False)
    if any(each["type"] == "too_long" and each["loc"] == ("configs",) for each in errors):
        raise HTTPException(413, f"a batch holds at most {MAX_BATCH:,} configs")
    raise HTTPException(422, describe(errors))
