"""Prices and ranks over time, worked out from a row's latest run and its changes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from plg_crawler_assets.contract import POSITION, Value, field_column
from plg_crawler_assets.contract_views import PRICE, JobHistory, LatestRun
from plg_crawler_assets.domain.data_types import PRODUCT, DataType

WIDTH = 48  # equal slices of time
_NAME_CHARACTERS = 40
# A value is drawn until the next run is this late.
_HOLDS_FOR = 1.5

Point = tuple[datetime, float | None]


@dataclass(frozen=True)
class Chart:
    title: str  # one line, with the shop's text
    start: datetime
    end: datetime
    values: list[float | None]  # one for each slice; None is a gap
    top: float  # the highest price, or the first rank
    bottom: float
    is_rank: bool


def charts_of(history: JobHistory, data_type: DataType, most: int, now: datetime) -> list[Chart]:
    """Of a product's price, or the ranks of a list's items that moved most."""
    if (run := history.latest) is None or (field := _charted_field(run, data_type)) is None:
        return []
    charts = []
    for item, value in _movers(history, run, field)[:most]:
        points = sorted(_points(history, run, item, field, value), key=lambda point: point[0])
        if known := [value for _, value in points if value is not None]:
            cells = _by_column(points, _usual_wait(history, points) * _HOLDS_FOR, now)
            span, is_rank = (points[0][0], max(now, points[-1][0])), field == POSITION
            top, bottom = sorted((min(known), max(known)), reverse=not is_rank)
            charts.append(Chart(_title(run, item, field), *span, cells, top, bottom, is_rank))
    return charts


def _charted_field(run: LatestRun, data_type: DataType) -> str | None:
    if run.is_list and data_type is not PRODUCT:
        return None if data_type.parent else POSITION  # a review's place is no rank
    fields = run.items[0].fields if run.items else {}
    numbers = (field_column(name) for name, value in fields.items() if _number(value) is not None)
    return PRICE if PRICE in fields else next(numbers, None)


def _movers(history: JobHistory, run: LatestRun, field: str) -> list[tuple[str | None, Value]]:
    """Each with its latest value. Items that share a name cannot be told apart, so are left out."""
    latest: list[tuple[str | None, Value]] = []
    for position, item in enumerate(run.items, 1):
        cells = {field_column(name): value for name, value in item.fields.items()}
        latest.append((run.name_of(item), (cells | {POSITION: position}).get(field)))
    changes = [change for change in history.changes if change.field == field]
    seen = Counter([(None, name) for name, _ in latest] + [(c.crawled_at, c.item) for c in changes])
    shared = {name for (_, name), count in seen.items() if count > 1}
    values, moved = dict(latest), dict.fromkeys((name for name, _ in latest), 0.0)
    for change in changes:
        old, new = _number(change.old), _number(change.new)
        step = 1 if old is None or new is None else abs(new - old)
        moved[change.item] = moved.get(change.item, 0) + step
    by_move = sorted(moved, key=lambda name: -moved[name])
    return [(name, values.get(name)) for name in by_move if name not in shared]


def _points(
    history: JobHistory, run: LatestRun, item: str | None, field: str, value: Value
) -> Iterator[Point]:
    """Back from the latest value, undoing each change. A failed run gives a point with no value."""
    own = [change for change in history.changes if change.item == item]
    before = {change.crawled_at: change.old for change in own if change.field == field}
    before |= {c.crawled_at: None for c in own if c.field == POSITION and c.old is None}
    since = history.compared_since or run.crawled_at
    runs = [each for each in history.runs if each.finished_at >= since]
    yield from ((each.finished_at, None) for each in runs if each.outcome == "failed")
    good = {each.finished_at for each in runs if each.outcome == "succeeded"}
    for at in sorted({*good, *before, run.crawled_at}, reverse=True):
        if at <= run.crawled_at:
            yield at, _number(value)
            value = before.get(at, value)


def _number(value: Value) -> float | None:
    return value if isinstance(value, int | float) else None


def _usual_wait(history: JobHistory, points: list[Point]) -> timedelta:
    waits = [(later - at).total_seconds() for (at, _), (later, _) in pairwise(points)]
    return timedelta(seconds=history.wait_seconds or (median(waits) if waits else 0))


def _by_column(points: list[Point], holds: timedelta, now: datetime) -> list[float | None]:
    """Each column is an equal slice of time. One with a gap anywhere in it is empty."""
    start = points[0][0]
    span = max(now, points[-1][0]) - start
    if not span:
        return [points[-1][1]] * WIDTH

    def column(at: datetime) -> int:
        return min(int((at - start) / span * WIDTH), WIDTH - 1)

    cells: list[float | None] = [None] * WIDTH
    gaps = set()
    for (at, value), (later, _) in pairwise([*points, (start + span, None)]):
        first, last = column(at), column(min(later, at + holds))
        cells[first : last + 1] = [value] * (last + 1 - first)
        if value is None:
            gaps.add(first)
        elif later > at + holds:
            gaps.add(column(at + holds + (later - at - holds) / 2))
    # A short dip or peak would be lost under the next value of its column.
    known = [(value, at) for at, value in points if value is not None]
    for value, at in (min(known), max(known)):
        if value not in cells and column(at) < WIDTH - 1:
            cells[column(at)] = value
    return [None if index in gaps else value for index, value in enumerate(cells)]


def _title(run: LatestRun, item: str | None, field: str) -> str:
    """An item goes by its `name`, where it has one."""
    named = (each.fields.get("name") for each in run.items if run.name_of(each) == item)
    name, target = next(named, None) or item, next(iter(run.target.values()), "")
    if field == POSITION:
        return f"rank of {short(name)} in {short(target)}"
    return f"{short(field)} of {short(name or target)}"


def short(text: object) -> str:
    """On one line, with nothing that a terminal would act on."""
    shown = "".join(each if each.isprintable() else " " for each in str(text)[:_NAME_CHARACTERS])
    return shown + "…" * (len(str(text)) > _NAME_CHARACTERS)
