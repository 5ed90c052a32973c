"""`check-dialect --live-mall-id`: a dialect tried against PLG, with paused configs of its own."""

import asyncio
from collections.abc import AsyncIterator

from plg_crawler_assets.domain.data_types import SEARCH_QUERY
from plg_crawler_assets.domain.enums import Operation, Outcome
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import Intent, RowResult, Values
from plg_crawler_assets.operations.dialect_check import BLANK, PREFIX, intent_of, overrides
from plg_crawler_assets.operations.doctor import Diagnosis
from plg_crawler_assets.plg_api.batch_sender import BatchSender
from plg_crawler_assets.plg_api.client import PlgClient, Session
from plg_crawler_assets.plg_api.config_list import config_pages
from plg_crawler_assets.plg_api.lists import probe
from plg_crawler_assets.settings import Settings

Ids = list[int | None]

_NOBODYS_ID = -1
_TURNED_DOWN = (Outcome.NOT_FOUND, Outcome.REFUSED)


def check_live(settings: Settings, mall_id: int) -> list[Diagnosis]:
    """Leaves up to four paused keyword configs in PLG."""
    plg = PlgClient(settings.model_copy(update={"plg_reference_prefix": PREFIX}))
    paused = BLANK._replace(mall_id=mall_id, schedule_priority=0, active=False)
    # Not in order, so that a reply that is sorted differs from the request.
    rows = [intent_of(paused._replace(term=f"{PREFIX} 検査 {n}"), row_id=n) for n in (2, 1)]
    found: list[Diagnosis] = []

    async def run() -> None:
        async with plg.session(None) as session:
            async for diagnosis in _diagnoses(session, rows):
                found.append(diagnosis)

    try:
        asyncio.run(run())
    except SyncError as error:
        found.append(Diagnosis("live", "blocks", str(error)))
    return found


async def _diagnoses(session: Session, rows: list[Intent]) -> AsyncIterator[Diagnosis]:
    plg = session.plg
    await probe(session, SEARCH_QUERY)
    yield Diagnosis("live list", "ok", "PLG's page of failures was read")
    ids = await _accepted(session, Operation.CREATE, rows)
    yield Diagnosis("live create", "ok", f"PLG made the paused configs {ids}")

    # Two witnesses of whose each config is: PLG's list, and the reply to a batch of one. They are
    # heard before the update, which would make a mismatch come true.
    listed = await _listed_ids(plg, rows, ids)
    again = [(await _accepted(session, Operation.CREATE, [row]))[0] for row in rows]
    if ids[::-1] in (listed, again):
        raise _mismatch(f"each of two creates was given the other's config id, of {ids}")

    named = [row._replace(config_id=each) for row, each in zip(rows, ids, strict=True)]
    await _accepted(session, Operation.UPDATE, named[::-1])
    yield Diagnosis("live update", "ok", "PLG updated them")
    yield _repeat(plg.settings, ids, again)
    if overrides(plg.dialect, "read_by_position"):
        await _place_an_error(session, named)
        yield _order(proved=ids in (listed, again))


async def _send(session: Session, operation: Operation, rows: list[Intent]) -> list[RowResult]:
    """In the order of the rows."""
    sender = BatchSender(
        session, SEARCH_QUERY, operation, batch_size=len(rows), accepted_before=True
    )
    batches, results = sender.pack(rows)
    results += [each for batch in batches for each in await sender.deliver(batch)]
    return sorted(results, key=lambda each: rows.index(each.intent))


async def _accepted(session: Session, operation: Operation, rows: list[Intent]) -> Ids:
    results = await _send(session, operation, rows)
    for result in results:
        if result.outcome is not Outcome.ACCEPTED:
            cause = session.stopped or result.message
            raise SyncError(f"The {operation} was not accepted: {cause}")
    ids = [each.config_id for each in results]
    if len(set(ids)) != len(ids):
        raise SyncError(f"The {operation} gave two rows one config id.")
    return ids


async def _listed_ids(plg: PlgClient, rows: list[Intent], ids: Ids) -> Ids:
    """For each row, which of the ids PLG lists with its keyword. A PLG need not have the list."""
    by_term: dict[str | None, int] = {}
    try:
        # In a session of its own, since a 404 stops one.
        async with plg.session(None) as session:
            async for page in config_pages(session, SEARCH_QUERY):
                made = (each for each in page if each.config_id in ids)
                by_term |= {Values._make(each.values).term: each.config_id for each in made}
    except SyncError:
        if overrides(plg.dialect, "configs_request", "read_configs"):
            raise
    return [by_term.get(row.values.term) for row in rows]


async def _place_an_error(session: Session, named: list[Intent]) -> None:
    """Errors that are listed apart from the ids put every later answer on the wrong row."""
    values = named[0].values._replace(term=f"{PREFIX} 検査 3")
    rows = [intent_of(values, _NOBODYS_ID, row_id=3), *named]
    nobodys, *ours = await _send(session, Operation.UPDATE, rows)
    if nobodys.outcome not in _TURNED_DOWN and any(r.outcome in _TURNED_DOWN for r in ours):
        raise _mismatch(f"the error for the config id {_NOBODYS_ID} was given to another row")
    if session.stopped:
        raise SyncError(f"An update with one unknown config id went wrong: {session.stopped}")


def _mismatch(what: str) -> SyncError:
    return SyncError(f"The dialect mismatches rows: {what}.")


def _order(*, proved: bool) -> Diagnosis:
    if proved:
        return Diagnosis("live order", "ok", "each answer went to its own row")
    return Diagnosis(
        "live order",
        "warning",
        "this PLG neither lists its configs nor knows a repeated create, so nothing proves that it"
        " answers creates in order. Create two rows, and look their config ids up in PLG",
    )


def _repeat(settings: Settings, first: Ids, second: Ids) -> Diagnosis:
    if first == second:
        return Diagnosis("live repeat", "ok", "a repeated create made nothing: `resend` is safe")
    said = f"a repeated create made the configs {second}, so PLG_UNKNOWN_CREATE must be `hold`"
    return Diagnosis("live repeat", "ok" if settings.holds_unknown_creates else "blocks", said)
