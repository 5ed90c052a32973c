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
from plg_crawler_assets.console_db.outcomes import Replies
from plg_crawler_assets.domain.enums import Outcome
from plg_crawler_assets.domain.errors import Skipped, SyncError
from plg_crawler_assets.domain.models import RowResult, SendReport
from plg_crawler_assets.plg_api.batch_sender import BatchSender
from plg_crawler_assets.plg_api.batches import Batch
from plg_crawler_assets.plg_api.client import PlgClient, Session
from plg_crawler_assets.plg_api.lists import probe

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
        sender = BatchSender(
            session,
            lease.data_type,
            lease.operation,
            batch_size=batch_size,
            accepted_before=replies.accepted_before,
        )
        if sender.holds:
            await probe(session, lease.data_type)
        flow = _Flow(session, sender, replies, report, on_stored, batch_size)
        with _tuned_interpreter():
            ran_through = await flow.run(intents, max_rows)
    report.requests = session.requests
    report.parked = report.unknown if sender.holds else 0
    if session.stopped:
        report.problem = str(session.stopped)
    elif left := report.unknown + report.unsent:
        report.problem = (
            f"{left:,} rows did not get through to PLG at {plg.address} (PLG_API_URL):"
            f" {sender.last_failure}. They stay pending."
        )
    return ran_through and not flow.broken


class _Flow:
    def __init__(
        self,
        session: Session,
        sender: BatchSender,
        replies: Replies,
        report: SendReport,
        on_stored: Callable[[], None],
        batch_size: int,
    ) -> None:
        self._session, self._sender, self._replies = session, sender, replies
        self._report, self._on_stored, self._batch_size = report, on_stored, batch_size
        self._lanes = session.plg.settings.plg_concurrency
        # Under `hold` nothing is recorded ahead: a crash would park rows that were never sent.
        self._free_slots = self._lanes * (1 if sender.holds else _SLOTS_A_LANE)
        waiting = 0 if sender.holds else _UNSTORED_BATCHES_A_LANE * self._lanes * batch_size
        self._unstored, self._max_unstored = 0, min(waiting, _MAX_UNSTORED_ROWS)
        self._room_made = asyncio.Event()
        self._done: asyncio.Queue[list[RowResult] | None] = asyncio.Queue()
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
            self._settle(self._sender.finish())
            self._done.put_nowait(None)
        return ran_through

    async def _feed(
        self, deliveries: asyncio.TaskGroup, intents: Intents, left: int | None
    ) -> bool:
        batch_size = self._batch_size
        at_once = 1 if self._sender.holds else min(self._lanes, _MAX_PAGE_ROWS // batch_size)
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
            batches, refused = self._sender.pack(recorded)
            self._free_slots -= len(batches)
            self._settle(refused)
            for batch in batches:
                deliveries.create_task(self._deliver(batch))
        return True

    async def _deliver(self, batch: Batch) -> None:
        self._settle(await self._sender.deliver(batch))
        self._free_slots += 1
        self._room_made.set()

    def _settle(self, results: list[RowResult]) -> None:
        if results:
            self._unstored += len(results)
            self._done.put_nowait(results)

    async def _store_replies(self) -> None:
        while first := await self._done.get():
            if self._feeding and self._unstored < self._max_unstored / 4:
                await asyncio.sleep(_LINGER_SECONDS)
            group = [first, *(self._done.get_nowait() for _ in range(self._done.qsize()))]
            results = [result for done in group if done for result in done]
            await self._store(results)
            self._unstored -= len(results)
            self._room_made.set()
            if group[-1] is None:
                return

    async def _store(self, results: list[RowResult]) -> None:
        by_outcome: defaultdict[Outcome, list[RowResult]] = defaultdict(list)
        for result in results:
            by_outcome[result.outcome].append(result)
        if not self.broken:
            try:
                await asyncio.to_thread(self._replies.store, by_outcome)
            except SyncError as error:
                self.broken = True
                self._session.stop(error)
        for outcome, rows in by_outcome.items():
            self._report.count(Outcome.UNKNOWN if self.broken else outcome, rows)
        self._on_stored()
