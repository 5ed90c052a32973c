"""Prices and ranks over time, drawn in characters.

Dagster's Markdown drops an image that is given inline, and a browser may not reach the crawler for
one. Text shows everywhere, in a terminal too, and a shop's names need no font of ours.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from plg_crawler_assets.contract import POSITION, Value, field_column
from plg_crawler_assets.contract_views import PRICE, JobHistory, LatestRun
from plg_crawler_assets.domain.data_types import PRODUCT, DataType

WIDTH, HEIGHT = 48, 7
_NAME_CHARACTERS = 40
# A value is drawn until the next run is this late.
_HOLDS_FOR = 1.5

Point = tuple[datetime, float | None]


@dataclass(frozen=True)
class Chart:
    title: str  # one line, with the shop's text
    lines: list[str]


def charts_of(history: JobHistory, data_type: DataType, most: int, now: datetime) -> list[Chart]:
    """Of a product's price, or the ranks of a list's items that moved most."""
    if (run := history.latest) is None or (field := _charted_field(run, data_type)) is None:
        return []
    charts = []
    for item, value in _movers(history, run, field)[:most]:
        points = sorted(_points(history, run, item, field, value), key=lambda point: point[0])
        cells = _by_column(points, _usual_wait(history, points) * _HOLDS_FOR, now)
        known = [value for _, value in points if value is not None]
        if known:
            span = (points[0][0], max(now, points[-1][0]))
            lines = _draw(cells, min(known), max(known), span, is_rank=field == POSITION)
            charts.append(Chart(_title(run, item, field), lines))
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
    return [None if index in gaps else value for index, value in enumerate(cells)]


def _draw(
    cells: list[float | None],
    low: float,
    high: float,
    span: tuple[datetime, datetime],
    *,
    is_rank: bool,
) -> list[str]:
    steps = min(int(high - low), HEIGHT - 1) if is_rank else (HEIGHT - 1) * (high > low)
    top, bottom = (low, high) if is_rank else (high, low)
    levels = [
        None if value is None else round((value - top) / (bottom - top) * steps) if steps else 0
        for value in cells
    ]
    grid = [[" "] * WIDTH for _ in range(steps + 1)]
    for column, (before, level) in enumerate(pairwise([None, *levels])):
        if level is None:
            continue
        grid[level][column] = "─"
        if before is not None and before != level:
            upper, lower = sorted((before, level))
            ends = "┐└" if level > before else "┌┘"
            for line, mark in enumerate(ends[0] + "│" * (lower - upper - 1) + ends[1], upper):
                grid[line][column] = mark
    labels = {0: _label(top), steps: _label(bottom)}
    margin = max(map(len, labels.values()))
    lines = [f"{labels.get(n, ''):>{margin}} ┤{''.join(line)}" for n, line in enumerate(grid)]
    axis = "".join("x" if level is None else "─" for level in levels)
    times = f"{span[0]:%Y-%m-%d %H:%M}".ljust(WIDTH - 20) + f"{span[1]:%Y-%m-%d %H:%M} UTC"
    lines += [f"{'':{margin}} └{axis}", f"{'':{margin}}  {times}"]
    lines += [f"{'':{margin}}  x: no data"] * (None in levels)
    return [line.rstrip() for line in lines]


def _label(value: float) -> str:
    return f"{value:,.12g}"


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
