"""While a store is down, the work waits for it."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.store.database import StoreDownError

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 5
# Apart from asyncio's few, which the API needs while a store hangs. They are made on demand, and
# the slots of the jobs and the frontier bound the callers.
_THREADS = ThreadPoolExecutor(1024, "store")


async def patiently(clock: Clock, call: Callable[[], T]) -> T:
    """Run a blocking call in a thread, again and again until its store answers."""
    said = ""
    while True:
        try:
            return await asyncio.get_running_loop().run_in_executor(_THREADS, call)
        except StoreDownError as error:
            if str(error) != said:
                log.warning("Work is waiting for a store: %s.", said := str(error))
            await clock.sleep(RETRY_SECONDS)
