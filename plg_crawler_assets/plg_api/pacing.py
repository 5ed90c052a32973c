"""When a request may leave: the stagger between a pass's workers, and the cap over all passes."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from plg_crawler_assets.domain.time import Reservation

_MAX_GAP_SECONDS = 0.01

# A request that is later than this for its slot gives it up, or it would crowd the next.
_LATE_SECONDS = 0.025
# What this leaves of each second is more than a request may be late, so no second holds too many.
_SHARE_OF_CAP = 0.95
# How long before its slot a request connects, at least.
_HEAD_START_SECONDS = 0.5
_FIRST_PREPARATION_SECONDS = 0.1
_MAX_LEAD_SECONDS = 15
_SAMPLES = 5


class Stagger:
    """Spreads the workers over half a round trip.

    Requests that leave together come back together, and then each waits for all the replies to be
    read. The gap is a share of the quickest round trip, so it never limits the rate.
    """

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._quickest: float | None = None
        self._next_start = 0.0

    async def wait(self) -> None:
        now = time.monotonic()
        start = max(now, self._next_start)
        self._next_start = start + min((self._quickest or 0) / self._workers / 2, _MAX_GAP_SECONDS)
        if start > now:
            await asyncio.sleep(start - now)

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds = time.monotonic() - started
        self._quickest = min(self._quickest or seconds, seconds)


class Timetable(Protocol):
    """What the processes under one cap share. A console is one."""

    def reserve(self, seconds: float, lead: float) -> Reservation:
        """The next free `seconds`, at least `lead` from now."""


class OwnTimetable:
    """For requests that are no console's."""

    def __init__(self) -> None:
        self._free_at = 0.0

    def reserve(self, seconds: float, lead: float) -> Reservation:
        now = time.monotonic()
        start = max(self._free_at, now + lead)
        self._free_at = start + seconds
        return Reservation(start, now, now)


@dataclass
class Slot:
    at: float  # on the monotonic clock
    preparation: float  # seconds of the lead that went on committing, and then on connecting
    woken_at: float = 0


class RequestCap:
    """Gives each request a slot, which it keeps or gives up: lateness is never made up for.

    The request connects ahead and waits with its connection open, since a handshake that began
    at its slot would end in another's.
    """

    def __init__(self, per_second: float, timetable: Timetable, halt: asyncio.Event) -> None:
        self._interval = 1 / (per_second * _SHARE_OF_CAP)
        self._timetable, self._halt = timetable, halt
        self._reserving = asyncio.Lock()
        self._leads: deque[float] = deque()  # of the requests that have no slot yet, in order
        self._slots: deque[Slot] = deque()
        self._preparations = deque([_FIRST_PREPARATION_SECONDS], maxlen=_SAMPLES)
        self._clock_gaps: deque[float] = deque(maxlen=_SAMPLES)

    async def approach(self, missed: Slot | None) -> Slot:
        """Take a slot, and wait until it is time to connect."""
        usual = sorted(self._preparations)[len(self._preparations) // 2]
        lead = min(1.5 * max(usual, missed.preparation if missed else 0), _MAX_LEAD_SECONDS)
        self._leads.append(lead)
        async with self._reserving:
            try:
                if not self._slots and not self._halt.is_set():
                    await self._reserve(len(self._leads), max(self._leads))
            finally:
                self._leads.popleft()
            slot = self._slots.popleft() if self._slots else Slot(0, 0)
        await self._sleep_until(slot.at - max(lead, _HEAD_START_SECONDS))
        slot.woken_at = time.monotonic()
        return slot

    async def keep(self, slot: Slot) -> bool:
        """Wait for the slot itself. False where it is too late to use."""
        slot.preparation += time.monotonic() - slot.woken_at
        self._preparations.append(slot.preparation)
        await self._sleep_until(slot.at)
        return time.monotonic() <= slot.at + _LATE_SECONDS

    async def _reserve(self, count: int, lead: float) -> None:
        """One transaction serves all the requests that wait."""
        start, now, read_at = await asyncio.to_thread(
            self._timetable.reserve, count * self._interval, lead
        )
        # A reading of the shared clock is older than it looks, so the smallest gap is the truest.
        self._clock_gaps.append(read_at - now)
        first, committing = start + min(self._clock_gaps), time.monotonic() - read_at
        self._slots += (Slot(first + n * self._interval, committing) for n in range(count))

    async def _sleep_until(self, moment: float) -> None:
        while not self._halt.is_set() and (left := moment - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._halt.wait(), left)
