"""Getting one pass's batches through: splitting, and deciding who is to blame for a failure."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import httpx

from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Outcome
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import Intent, RowResult, flaw, value_names
from plg_crawler_assets.plg_api.batches import Batch, into_batches, to_config
from plg_crawler_assets.plg_api.client import TRIES, Call, Session
from plg_crawler_assets.plg_api.dialect import Request
from plg_crawler_assets.plg_api.transport import Kind, Reply

OUTAGE_BATCHES = 8
SAME_REFUSALS = 20
_MAX_UNJUDGED = 1000

Suspect = tuple[Batch, Reply]  # a batch that failed, perhaps for one of its rows


class BatchSender:
    """Every row that it is given comes back as an outcome, from `deliver` or from `finish`."""

    def __init__(
        self,
        session: Session,
        data_type: DataType,
        operation: Operation,
        *,
        batch_size: int,
        accepted_before: bool,
        headings: Mapping[str, str] | None = None,
    ) -> None:
        """`headings` are what messages call the values, where that is not PLG's name."""
        self._headings = headings or {name: name for name in value_names(data_type)}
        self._session, self._plg, self._data_type = session, session.plg, data_type
        dialect, creating = self._plg.dialect, operation is Operation.CREATE
        self._request = dialect.create_request if creating else dialect.update_request
        self.holds = creating and self._plg.settings.holds_unknown_creates
        self.batch_size = batch_size
        self._failed_in_a_row = 0
        # Until PLG has accepted something, a refusal may be about us and not about the row.
        self._trusted = accepted_before
        self._unjudged: list[RowResult] = []
        self._refusals: Counter[str] = Counter()
        self.last_failure: str | None = None

    def pack(self, intents: list[Intent]) -> tuple[list[Batch], list[RowResult]]:
        """The batches, and the outcomes of rows that no request could carry."""
        data_type, prefix = self._data_type, self._plg.settings.plg_reference_prefix
        rows, refused = [], []
        for intent in intents:
            if message := flaw(intent.values, data_type, self._headings):
                refused.append(RowResult(intent, Outcome.REFUSED, message=f"not sent: {message}"))
            else:
                rows.append((intent, to_config(intent, data_type, prefix)))
        try:
            return list(into_batches(rows, self._plg.dialect.key, self.batch_size)), refused
        except Exception as error:
            self._session.blame_dialect(error)
            return [], refused + [RowResult(intent, Outcome.UNSENT) for intent, _ in rows]

    async def deliver(self, batch: Batch) -> list[RowResult]:
        """Keeps its worker until the batch is settled, so splitting comes before any new batch."""
        results: list[RowResult] = []
        async with self._session.worker() as worker:
            suspects = await self._attempt(worker, batch, results, TRIES)
            while suspects:
                suspects += await self._split(worker, suspects.pop(), results)
        if self._unjudged and (self._trusted or len(self._unjudged) > _MAX_UNJUDGED):
            results += self.finish()
        return results

    def finish(self) -> list[RowResult]:
        """The refusals that were kept back. They stand, unless the fault turned out to be ours."""
        kept, self._unjudged = self._unjudged, []
        if not self._trusted and max(self._refusals.values(), default=0) >= SAME_REFUSALS:
            return [result._replace(outcome=Outcome.UNSENT) for result in kept]
        return kept

    async def _split(
        self, worker: httpx.AsyncClient, suspect: Suspect, results: list[RowResult]
    ) -> list[Suspect]:
        """Both halves are tried before either is split, so a good one shows that PLG is up."""
        batch, reply = suspect
        failed = []
        # A run of rows that each cause a 500 looks like an outage, and would at every pass.
        for half in (batch.shuffled() if reply.status == 500 else batch).halves():
            failed += await self._attempt(
                worker, half, results, 1 if reply.status == 500 else TRIES
            )
        crashed = [half for half, answer in failed if answer.status == 500]
        if sum(map(len, crashed)) == len(batch):
            self._count_failure(reply)
        return failed[::-1]

    async def _attempt(
        self, worker: httpx.AsyncClient, batch: Batch, results: list[RowResult], tries: int
    ) -> list[Suspect]:
        """Adds the rows that are settled to `outcomes`, and returns what needs splitting."""
        if len(batch) > self.batch_size:
            suspects = []
            for piece in batch.pieces(self.batch_size):
                suspects += await self._attempt(worker, piece, results, tries)
            return suspects
        call = Call(self._builder(batch), tries=tries, may_repeat=not self.holds)
        reply = await self._session.call(worker, call)
        batch = replace(batch, doubted=batch.doubted or call.doubted)
        if reply is None:
            results += self._not_taken(batch, None)
        elif reply.kind is Kind.OK:
            results += self._answered(batch, reply)
        elif reply.kind is Kind.TOO_LARGE and len(batch) > 1:
            self.batch_size = min(self.batch_size, (len(batch) + 1) // 2)
            return await self._attempt(worker, batch, results, tries)
        elif len(batch) > 1 and (
            reply.kind is Kind.REFUSED or (reply.status == 500 and not self.holds)
        ):
            return [(batch, reply)]
        elif reply.kind in (Kind.REFUSED, Kind.TOO_LARGE):
            results += self._refused(batch, reply)
        else:
            results += self._not_taken(batch, self._plg.describe(reply))
            self._count_failure(reply)
        return []

    def _builder(self, batch: Batch) -> Callable[[], Request]:
        """Later tries and halves get new configs, since a dialect may change those it is given."""
        data_type, prefix = self._data_type, self._plg.settings.plg_reference_prefix
        unused = [batch.configs] if batch.fresh else []

        def build() -> Request:
            anew = (to_config(intent, data_type, prefix) for intent, _ in batch.rows.values())
            return self._request(data_type.name, unused.pop() if unused else list(anew))

        return build

    def _answered(self, batch: Batch, reply: Reply) -> list[RowResult]:
        plg = self._plg
        try:
            found = plg.read(
                reply, lambda body: batch.results(batch.answers(plg.dialect, body), plg.redacted)
            )
            if found is None:
                raise plg.misunderstood(reply, "it names no row of its batch")
        except SyncError as error:
            self._session.stop(error)
            return batch.all(
                Outcome.UNKNOWN, f"PLG's reply was not understood: {plg.describe(reply)}"
            )
        self._failed_in_a_row = 0
        outcomes = {result.outcome for result in found}
        self._trusted |= Outcome.ACCEPTED in outcomes
        if Outcome.UNKNOWN in outcomes:
            self._left_unknown(next(o.message for o in found if o.outcome is Outcome.UNKNOWN))
        return found

    def _refused(self, lone: Batch, reply: Reply) -> list[RowResult]:
        message = self._plg.describe(reply)
        results = lone.all(Outcome.REFUSED, message)
        if self._trusted:
            return results
        self._unjudged += results
        gist = _gist(message, results[0].intent)
        self._refusals[gist] += 1
        if self._refusals[gist] >= SAME_REFUSALS:
            self._session.stop(
                SyncError(
                    f"PLG has never accepted a batch of this kind, and refused {SAME_REFUSALS} rows"
                    f" alike ({message}). No row is blamed: check PLG_API_URL and PLG_DIALECT."
                )
            )
        return []

    def _not_taken(self, batch: Batch, message: str | None) -> list[RowResult]:
        if not batch.doubted:
            return batch.all(Outcome.UNSENT, message)
        message = message or "the pass ended before a request of unknown outcome was settled"
        self._left_unknown(message)
        return batch.all(Outcome.UNKNOWN, message)

    def _left_unknown(self, message: str | None) -> None:
        self.last_failure = message
        if self.holds:
            self._session.stop(
                SyncError(
                    f"A create's outcome is unknown ({message}), so its rows are parked. Look for"
                    " them in PLG, then run `plg-crawler resolve`. The next pass sends the others."
                )
            )

    def _count_failure(self, reply: Reply) -> None:
        self.last_failure = self._plg.describe(reply)
        self._failed_in_a_row += 1
        if self._failed_in_a_row >= OUTAGE_BATCHES:
            self._session.stop(
                SyncError(
                    f"PLG at {self._plg.address} (PLG_API_URL) seems to be down: {OUTAGE_BATCHES}"
                    f" batches failed in a row, the last with {self.last_failure}."
                )
            )


def _gist(message: str, intent: Intent) -> str:
    """A refusal without its ids and what it quotes of its row, to tell like from unlike."""
    without_term = message.replace(intent.values.term, "") if intent.values.term else message
    return " ".join(
        word for word in re.findall(r"[\w-]+", without_term) if not re.search(r"\d", word)
    )
