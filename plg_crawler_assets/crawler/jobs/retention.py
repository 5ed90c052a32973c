"""Deleting old executions in the background."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from datetime import timedelta

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.store.database import StoreDownError
from plg_crawler_assets.crawler.store.history import History

log = logging.getLogger(__name__)

EVERY_SECONDS = 3600


@contextlib.asynccontextmanager
async def pruning(history: History, clock: Clock, days: float) -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_pruning(history, clock, timedelta(days=days)))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _keep_pruning(history: History, clock: Clock, keep: timedelta) -> None:
    while True:
        try:
            while await asyncio.to_thread(history.prune_some, clock.now() - keep):
                pass
        except StoreDownError:
            pass  # The scheduler reports it.
        except Exception:
            log.exception("Deleting old executions failed.")
        await asyncio.sleep(EVERY_SECONDS)
