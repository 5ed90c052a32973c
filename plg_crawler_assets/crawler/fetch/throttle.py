"""The gap between requests to one host."""

import asyncio
import math
from collections import defaultdict
from dataclasses import dataclass, field

from plg_crawler_assets.crawler.clock import Clock

_RECHECK_SECONDS = 0.01
_FIRST_BACKOFF_SECONDS = 1


@dataclass(slots=True)
class _Host:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_request: float = -math.inf
    not_before: float = -math.inf
    backoff: float = 0
    """The least gap, since the host has blocked us."""


class Throttle:
    """Keeps the gap between requests to one host, whoever makes them."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)

    async def wait(self, name: str, delay: float) -> None:
        """Return when a request may start, with `delay` seconds clear on either side of it."""
        host = self._hosts[name]
        async with host.lock:
            # A loop, because a hold may arrive during the sleep.
            while (wait := self._remaining(host, delay)) > 0:
                await self._clock.sleep(wait)
            host.last_request = self._clock.monotonic()
            host.not_before = host.last_request + delay

    def seconds_to_wait(self, name: str, delay: float) -> float:
        """0 if `wait` would return at once. Those already waiting come first."""
        host = self._hosts[name]
        return max(self._remaining(host, delay), _RECHECK_SECONDS if host.lock.locked() else 0)

    def hold(self, name: str, seconds: float) -> None:
        host = self._hosts[name]
        host.not_before = max(host.not_before, self._clock.monotonic() + seconds)

    def slow_down(self, name: str, delay: float, most: float) -> None:
        """Double the gap, up to `most` seconds. It becomes at least twice `delay`."""
        host = self._hosts[name]
        host.backoff = max(min(2 * host.backoff, most), 2 * delay, _FIRST_BACKOFF_SECONDS)
        self.hold(name, host.backoff)

    def speed_up(self, name: str) -> None:
        host = self._hosts[name]
        host.backoff = host.backoff / 2 if host.backoff > _FIRST_BACKOFF_SECONDS else 0

    def _remaining(self, host: _Host, delay: float) -> float:
        gap = max(delay, host.backoff)
        return max(host.not_before, host.last_request + gap) - self._clock.monotonic()
