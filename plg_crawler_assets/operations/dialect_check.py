"""`check-dialect`: what the pipeline relies on a dialect for, tried with nothing sent."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_json

from plg_crawler_assets.domain.data_types import DATA_TYPES, PRODUCT, SEARCH_QUERY, DataType
from plg_crawler_assets.domain.models import Intent, Values
from plg_crawler_assets.operations.doctor import Diagnosis
from plg_crawler_assets.plg_api import Config, Dialect, Request
from plg_crawler_assets.plg_api.batches import to_config
from plg_crawler_assets.plg_api.dialect import load_dialect
from plg_crawler_assets.settings import Settings

BLANK = Values._make(None for _ in Values._fields)
_SAMPLE = BLANK._replace(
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
PREFIX = "dialect-check"


def check_offline(settings: Settings) -> list[Diagnosis]:
    """Needs no console and no PLG."""

    def with_token(token: str) -> Dialect:
        return load_dialect(settings.model_copy(update={"plg_api_token": SecretStr(token)}))

    dialect = with_token("one")
    trials: dict[str, Callable[[], Iterator[str]]] = {
        **{f"{each} requests": partial(_requests, dialect, each) for each in DATA_TYPES},
        "list requests": partial(_list_requests, dialect),
        "authentication": partial(_authentication, dialect, with_token("another")),
        "replies": partial(_nonsense, dialect),
    }
    if overrides(dialect, "read_by_position"):
        trials["order"] = partial(_order, dialect)
    return [_diagnosis(subject, trial) for subject, trial in trials.items()]


def overrides(dialect: Dialect, *methods: str) -> bool:
    return any(getattr(type(dialect), name) is not getattr(Dialect, name) for name in methods)


def _diagnosis(subject: str, trial: Callable[[], Iterator[str]]) -> Diagnosis:
    try:
        faults = list(dict.fromkeys(trial()))
    except Exception as error:
        faults = [f"the dialect raised {type(error).__name__}: {error}"]
    return Diagnosis(subject, "blocks" if faults else "ok", "; ".join(faults) or "as expected")


def _wire(request: Request) -> tuple[object, ...]:
    return request.path, dict(request.params), dict(request.headers), to_json(request.json)


def intent_of(values: Values, config_id: int | None = None, row_id: int = 1) -> Intent:
    return Intent(key=row_id, row_id=row_id, config_id=config_id, values=values)


def _requests(dialect: Dialect, data_type: DataType) -> Iterator[str]:
    def config(values: Values, config_id: int | None, row_id: int = 1) -> Config:
        return to_config(intent_of(values, config_id, row_id), data_type, PREFIX)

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


def _order(dialect: Dialect) -> Iterator[str]:
    """Answers by position are paired with the configs as we gave them."""
    if not overrides(dialect, "answer_by_position"):
        yield "read_by_position needs answer_by_position"
    # Sorting or grouping by any field moves the second, or the last.
    second = _SAMPLE._replace(
        kind="asin", mall_id=2, schedule_id=2, schedule_priority=1, active=False
    )
    rows = {
        n: values._replace(term=f"row{n}of3")
        for n, values in ((2, _SAMPLE), (3, second), (1, _SAMPLE))
    }
    builders = {"a create": dialect.create_request, "an update": dialect.update_request}
    for data_type, (name, build) in product(DATA_TYPES, builders.items()):
        intents = [
            intent_of(values, n if name == "an update" else None, n) for n, values in rows.items()
        ]
        configs = [to_config(intent, data_type, PREFIX) for intent in intents]
        sent = str(_wire(build(data_type.name, configs)))
        places = [sent.find(values.term or "") for values in rows.values()]
        # Where a dialect encodes the terms, none is found, and only the live check can tell.
        if max(places) >= 0 and not 0 <= places[0] < places[1] < places[2]:
            yield f"{name} does not send the configs in the order given, which mismatches rows"


def _list_requests(dialect: Dialect) -> Iterator[str]:
    end, day = datetime.now(UTC), timedelta(days=1)

    def listing(name: str = PRODUCT.name, start: datetime = end - day, offset: int = 0) -> Request:
        return dialect.results_request(name, start, end, 100, offset, True)

    pairs = {
        "data type": (listing(), listing(name=SEARCH_QUERY.name)),
        "window's start": (listing(), listing(start=end - 2 * day)),
    }
    if overrides(dialect, "read_cursor"):
        later = partial(dialect.cursor_request, listing())
        pairs["cursor"] = (later("1"), later("2"))
    else:
        pairs["offset"] = (listing(), listing(offset=100))
    yield from (f"the {name} is not sent" for name, (a, b) in pairs.items() if _wire(a) == _wire(b))


def _authentication(one: Dialect, another: Dialect) -> Iterator[str]:
    configs, now = [to_config(intent_of(_SAMPLE, _CONFIG_ID), PRODUCT, PREFIX)], datetime.now(UTC)
    builders: dict[str, Callable[[Dialect], Request]] = {
        "a create": lambda dialect: dialect.create_request(PRODUCT.name, configs),
        "an update": lambda dialect: dialect.update_request(PRODUCT.name, configs),
        "a list": lambda dialect: dialect.results_request(PRODUCT.name, now, now, 1, 0, True),
    }
    if overrides(one, "read_cursor"):
        first_page = builders["a list"]
        builders["a later page"] = lambda dialect: dialect.cursor_request(first_page(dialect), "1")
    for name, build in builders.items():
        if _wire(build(one)) == _wire(build(another)):
            yield (
                f"{name} does not use PLG_API_TOKEN or the OAuth token (`self.token`), which we"
                " keep out of logs"
            )


def _nonsense(dialect: Dialect) -> Iterator[str]:
    """Read as an empty list, a log-in page would move the mark past failures never seen."""
    for body in _NOT_REPLIES:
        try:
            dialect.read_results(dialect.read_with_headers(body, {}), True)
        except Exception:
            continue
        yield f"read_results takes {body!r} for a page, where it should raise"
