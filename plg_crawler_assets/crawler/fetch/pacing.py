"""The gap between requests to one host, whoever makes them."""

import asyncio
import math
from collections import defaultdict
from dataclasses import dataclass, field

from plg_crawler_assets.crawler.clock import Clock

_RECHECK_SECONDS = 0.01


@dataclass(slots=True)
class _Host:
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_request: float = -math.inf
    not_before: float = -math.inf


class Pacer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)

    async def wait_turn(self, name: str, delay: float) -> None:
        """Return when a request may start, with `delay` seconds clear on either side of it."""
        host = self._hosts[name]
        async with host.line:
            # A loop, because a hold may arrive during the sleep.
            while (wait := self._remaining(host, delay)) > 0:
                await self._clock.sleep(wait)
            host.last_request = self._clock.monotonic()
            host.not_before = host.last_request + delay

    def seconds_to_turn(self, name: str, delay: float) -> float:
        """0 if `wait_turn` would return at once. Those already in line come first."""
        host = self._hosts[name]
        return max(self._remaining(host, delay), _RECHECK_SECONDS if host.line.locked() else 0)

    def hold(self, name: str, seconds: float) -> None:
        host = self._hosts[name]
        host.not_before = max(host.not_before, self._clock.monotonic() + seconds)

    def _remaining(self, host: _Host, delay: float) -> float:
        return max(host.not_before, host.last_request + delay) - self._clock.monotonic()
