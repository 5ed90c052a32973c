"""`check-dialect`: what the pipeline relies on a dialect for, tried without a console."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_json

from plg_crawler_assets.domain.data_types import DATA_TYPES, PRODUCT, SEARCH_QUERY, DataType
from plg_crawler_assets.domain.enums import Operation, Outcome
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import Intent, Values
from plg_crawler_assets.operations.doctor import Diagnosis
from plg_crawler_assets.plg_api import Config, Dialect, Request
from plg_crawler_assets.plg_api.batch_sender import BatchSender
from plg_crawler_assets.plg_api.batches import to_config
from plg_crawler_assets.plg_api.client import PlgClient, Session
from plg_crawler_assets.plg_api.dialect import load_dialect
from plg_crawler_assets.plg_api.lists import probe
from plg_crawler_assets.settings import Settings

_BLANK = Values._make(None for _ in Values._fields)
_SAMPLE = _BLANK._replace(
    term="iPhone ハハ ", kind="jan", mall_id=1, schedule_id=1, schedule_priority=0, active=True
)
_CONFIG_ID = 2**53 + 1  # a float cannot tell it from the one before
# For each field, changes that a request must show. The first two need a byte comparison.
_CHANGES: dict[str, list[Any]] = {
    **{name: [1] for name in Values._fields},  # from None, for a field that `_SAMPLE` leaves out
    "term": ["iphone ハハ ", "iPhone ハハ"],
    "kind": ["asin"],
    "mall_id": [2],
    "schedule_id": [2, None],
    "schedule_priority": [1, None],
    "active": [False],
}
_NOT_REPLIES = (b"", b"<html>Log in</html>", b"{}", b'{"data": null}')
_PREFIX = "dialect-check"


def check_offline(settings: Settings) -> list[Diagnosis]:
    """Sends nothing."""

    def with_token(token: str) -> Dialect:
        return load_dialect(settings.model_copy(update={"plg_api_token": SecretStr(token)}))

    dialect = with_token("one")
    trials: dict[str, Callable[[], Iterator[str]]] = {
        **{f"{each} requests": partial(_requests, dialect, each) for each in DATA_TYPES},
        "list requests": partial(_list_requests, dialect),
        "authentication": partial(_authentication, dialect, with_token("another")),
        "replies": partial(_nonsense, dialect),
    }
    return [_diagnosis(subject, trial) for subject, trial in trials.items()]


def _diagnosis(subject: str, trial: Callable[[], Iterator[str]]) -> Diagnosis:
    try:
        faults = list(dict.fromkeys(trial()))
    except Exception as error:
        faults = [f"the dialect raised {type(error).__name__}: {error}"]
    return Diagnosis(subject, "blocks" if faults else "ok", "; ".join(faults) or "as expected")


def _wire(request: Request) -> tuple[object, ...]:
    return request.path, dict(request.params), dict(request.headers), to_json(request.json)


def _intent(values: Values, config_id: int | None = None, row_id: int = 1) -> Intent:
    return Intent(key=row_id, row_id=row_id, config_id=config_id, values=values)


def _requests(dialect: Dialect, data_type: DataType) -> Iterator[str]:
    def config(values: Values, config_id: int | None, row_id: int = 1) -> Config:
        return to_config(_intent(values, config_id, row_id), data_type, _PREFIX)

    def create(values: Values) -> object:
        return _wire(dialect.create_request(data_type.name, [config(values, None)]))

    def update(values: Values, config_id: int = _CONFIG_ID) -> object:
        return _wire(dialect.update_request(data_type.name, [config(values, config_id)]))

    if update(_SAMPLE, _CONFIG_ID - 1) == update(_SAMPLE):
        yield "an update does not carry config_id exactly"
    for field, changes in _CHANGES.items():
        for value in changes if field != "kind" or data_type.kind_column else ():
            changed = _SAMPLE._replace(**{field: value})
            if update(changed) == update(_SAMPLE):
                yield f"an update does not carry {field} exactly"
            if create(changed) == create(_SAMPLE):
                yield f"a create does not carry {field} exactly"
    other = config(_SAMPLE._replace(term="other"), _CONFIG_ID, row_id=2)
    if len({dialect.key(config(_SAMPLE, _CONFIG_ID)), dialect.key(other)}) == 1:
        yield "two rows with different targets have one key"


def _list_requests(dialect: Dialect) -> Iterator[str]:
    end, day = datetime.now(UTC), timedelta(days=1)

    def listing(name: str = PRODUCT.name, start: datetime = end - day, offset: int = 0) -> object:
        return _wire(dialect.results_request(name, start, end, 100, offset, True))

    others = {
        "data type": listing(name=SEARCH_QUERY.name),
        "window's start": listing(start=end - 2 * day),
        "offset": listing(offset=100),
    }
    yield from (f"the {name} is not sent" for name, other in others.items() if other == listing())


def _authentication(one: Dialect, another: Dialect) -> Iterator[str]:
    configs, now = [to_config(_intent(_SAMPLE, _CONFIG_ID), PRODUCT, _PREFIX)], datetime.now(UTC)
    builders: dict[str, Callable[[Dialect], Request]] = {
        "a create": lambda dialect: dialect.create_request(PRODUCT.name, configs),
        "an update": lambda dialect: dialect.update_request(PRODUCT.name, configs),
        "a list": lambda dialect: dialect.results_request(PRODUCT.name, now, now, 1, 0, True),
    }
    for name, build in builders.items():
        if _wire(build(one)) == _wire(build(another)):
            yield f"{name} does not use PLG_API_TOKEN, the one secret that we keep out of logs"


def _nonsense(dialect: Dialect) -> Iterator[str]:
    """Read as an empty list, a log-in page would move the mark past failures never seen."""
    for body in _NOT_REPLIES:
        try:
            dialect.read_results(body, True)
        except Exception:
            continue
        yield f"read_results takes {body!r} for a page, where it should raise"


def check_live(settings: Settings, mall_id: int) -> list[Diagnosis]:
    """Leaves up to four paused keyword configs in PLG."""
    plg = PlgClient(settings.model_copy(update={"plg_reference_prefix": _PREFIX}))
    found: list[Diagnosis] = []

    async def run() -> None:
        async with plg.session(None) as session:
            await probe(session, SEARCH_QUERY)
            found.append(Diagnosis("live list", "ok", "PLG's page of failures was read"))
            paused = _BLANK._replace(mall_id=mall_id, schedule_priority=0, active=False)
            rows = [_intent(paused._replace(term=f"{_PREFIX} 検査 {n}"), row_id=n) for n in (1, 2)]
            ids = await _send(session, Operation.CREATE, rows)
            found.append(Diagnosis("live create", "ok", f"PLG made the paused configs {ids}"))
            named = [row._replace(config_id=each) for row, each in zip(rows, ids, strict=True)]
            await _send(session, Operation.UPDATE, named)
            found.append(Diagnosis("live update", "ok", "PLG updated them"))
            found.append(_repeat(settings, ids, await _send(session, Operation.CREATE, rows)))

    try:
        asyncio.run(run())
    except SyncError as error:
        found.append(Diagnosis("live", "blocks", str(error)))
    return found


async def _send(session: Session, operation: Operation, rows: list[Intent]) -> list[int | None]:
    sender = BatchSender(
        session, SEARCH_QUERY, operation, batch_size=len(rows), accepted_before=True
    )
    results = [each for batch in sender.pack(rows)[0] for each in await sender.deliver(batch)]
    for result in results:
        if result.outcome is not Outcome.ACCEPTED:
            cause = session.stopped or result.message
            raise SyncError(f"The {operation} was not accepted: {cause}")
    ids = [each.config_id for each in sorted(results, key=lambda each: each.intent.row_id)]
    if len(set(ids)) != len(ids):
        raise SyncError(f"The {operation} gave two rows one config id.")
    return ids


def _repeat(settings: Settings, first: list[int | None], second: list[int | None]) -> Diagnosis:
    if first == second:
        return Diagnosis("live repeat", "ok", "a repeated create made nothing: `resend` is safe")
    said = f"a repeated create made the configs {second}, so PLG_UNKNOWN_CREATE must be `hold`"
    return Diagnosis("live repeat", "ok" if settings.holds_unknown_creates else "blocks", said)
