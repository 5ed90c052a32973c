"""Keeping several batches in flight.

    intents (a thread) ─▶ lanes (HTTP only) ─▶ replies (a thread)

Intents are recorded ahead and replies are stored in groups, so that a lane never waits for the
database. Both queues are bounded, and with them memory and what a crash leaves unknown.
"""

import asyncio
import contextlib
import gc
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator

from plg_crawler_assets.console_db.intents import Intents
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.replies import Replies
from plg_crawler_assets.domain.errors import Skipped, SyncError
from plg_crawler_assets.domain.outcomes import Fate, Outcome
from plg_crawler_assets.domain.reports import SendReport
from plg_crawler_assets.plg_api.batches import Batch
from plg_crawler_assets.plg_api.client import PlgClient, Session
from plg_crawler_assets.plg_api.courier import Courier
from plg_crawler_assets.plg_api.listing import probe

_SLOTS_A_LANE = 5  # a batch holds one from its intent to its reply
_MAX_PAGE_ROWS = 4000
# Of replies. Past the lower of these, no more intents are recorded.
_UNSTORED_BATCHES_A_LANE = 6
_MAX_UNSTORED_ROWS = 5000
# How long a reply waits for others to share its transaction.
_LINGER_SECONDS = 0.05


@contextlib.contextmanager
def _tuned_interpreter() -> Iterator[None]:
    """Left alone, a lane waits 5 ms for its turn, and the collector keeps walking the rows."""
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)


async def run_lanes(
    lease: Lease,
    plg: PlgClient,
    intents: Intents,
    report: SendReport,
    batch_size: int,
    max_rows: int | None,
    on_stored: Callable[[], None],
) -> bool:
    """Fill in `report`. Returns whether every row that was to be sent was handed to a lane."""
    replies = Replies(lease)

    async def hold_lease() -> None:
        if not lease.is_sure:
            await asyncio.to_thread(lease.renew)

    async with plg.session(plg.settings.plg_concurrency) as session:
        session.before_request = hold_lease
        courier = Courier(
            session,
            lease.data_type,
            lease.operation,
            batch_size=batch_size,
            accepted_before=replies.accepted_before,
        )
        if courier.holds:
            await probe(session, lease.data_type)
        flow = _Flow(session, courier, replies, report, on_stored, batch_size)
        with _tuned_interpreter():
            ran_through = await flow.run(intents, max_rows)
    report.requests = session.requests
    report.parked = report.unknown if courier.holds else 0
    if session.stopped:
        report.problem = str(session.stopped)
    elif left := report.unknown + report.unsent:
        report.problem = (
            f"{left:,} rows did not get through to PLG at {plg.address} (PLG_API_URL):"
            f" {courier.last_failure}. They stay pending."
        )
    return ran_through and not flow.broken


class _Flow:
    def __init__(
        self,
        session: Session,
        courier: Courier,
        replies: Replies,
        report: SendReport,
        on_stored: Callable[[], None],
        batch_size: int,
    ) -> None:
        self._session, self._courier, self._replies = session, courier, replies
        self._report, self._on_stored, self._batch_size = report, on_stored, batch_size
        self._lanes = session.plg.settings.plg_concurrency
        # Under `hold` nothing is recorded ahead: a crash would park rows that were never sent.
        self._free_slots = self._lanes * (1 if courier.holds else _SLOTS_A_LANE)
        waiting = 0 if courier.holds else _UNSTORED_BATCHES_A_LANE * self._lanes * batch_size
        self._unstored, self._max_unstored = 0, min(waiting, _MAX_UNSTORED_ROWS)
        self._room_made = asyncio.Event()
        self._done: asyncio.Queue[list[Outcome] | None] = asyncio.Queue()
        self._feeding = True
        self.broken = False  # outcomes can no longer be stored; their intents say "unknown"

    async def run(self, intents: Intents, max_rows: int | None) -> bool:
        work = asyncio.ensure_future(self._work(intents, max_rows))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            # Ctrl-C: let the requests in flight end and store them, so that none is left unknown.
            self._session.stop(SyncError("The pass was interrupted."))
            await work
            raise

    async def _work(self, intents: Intents, max_rows: int | None) -> bool:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._store_replies())
            async with asyncio.TaskGroup() as deliveries:
                ran_through = await self._feed(deliveries, intents, max_rows)
                self._feeding = False
            self._settle(self._courier.finish())
            self._done.put_nowait(None)
        return ran_through

    async def _feed(
        self, deliveries: asyncio.TaskGroup, intents: Intents, left: int | None
    ) -> bool:
        batch_size = self._batch_size
        at_once = 1 if self._courier.holds else min(self._lanes, _MAX_PAGE_ROWS // batch_size)
        while left != 0:
            while self._free_slots < at_once or self._unstored > self._max_unstored:
                self._room_made.clear()
                await self._room_made.wait()
            if self._session.stopped:
                return False
            limit = at_once * batch_size if left is None else min(at_once * batch_size, left)
            try:
                recorded = await asyncio.to_thread(intents.record_next, limit)
            except Skipped as paused:
                self._report.cut_short = str(paused)
                return False
            except SyncError as error:
                self._session.stop(error)
                return False
            if recorded is None:
                break
            left = None if left is None else left - len(recorded)
            batches, refused = self._courier.pack(recorded)
            self._free_slots -= len(batches)
            self._settle(refused)
            for batch in batches:
                deliveries.create_task(self._deliver(batch))
        return True

    async def _deliver(self, batch: Batch) -> None:
        self._settle(await self._courier.deliver(batch))
        self._free_slots += 1
        self._room_made.set()

    def _settle(self, outcomes: list[Outcome]) -> None:
        if outcomes:
            self._unstored += len(outcomes)
            self._done.put_nowait(outcomes)

    async def _store_replies(self) -> None:
        while first := await self._done.get():
            if self._feeding and self._unstored < self._max_unstored / 4:
                await asyncio.sleep(_LINGER_SECONDS)
            group = [first, *(self._done.get_nowait() for _ in range(self._done.qsize()))]
            outcomes = [outcome for done in group if done for outcome in done]
            await self._store(outcomes)
            self._unstored -= len(outcomes)
            self._room_made.set()
            if group[-1] is None:
                return

    async def _store(self, outcomes: list[Outcome]) -> None:
        by_fate: defaultdict[Fate, list[Outcome]] = defaultdict(list)
        for outcome in outcomes:
            by_fate[outcome.fate].append(outcome)
        if not self.broken:
            try:
                await asyncio.to_thread(self._replies.store, by_fate)
            except SyncError as error:
                self.broken = True
                self._session.stop(error)
        for fate, rows in by_fate.items():
            self._report.count(Fate.UNKNOWN if self.broken else fate, rows)
        self._on_stored()
