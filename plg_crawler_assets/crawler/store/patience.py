"""While a store is down, the work waits for it."""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.store.database import StoreDownError

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 5


async def patiently(clock: Clock, call: Callable[[], T]) -> T:
    """Run a blocking call in a thread, again and again until its store answers."""
    while True:
        try:
            return await asyncio.to_thread(call)
        except StoreDownError as error:
            log.debug("Waiting for a store: %s", error)
            await clock.sleep(RETRY_SECONDS)
