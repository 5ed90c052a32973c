"""The sensor that starts a pass within seconds of an edit, on a tenth of one connection's time.

Each tick reads slices of the tables in turn, for as long as its time allows, and the next goes on
from there. It acts on a change, never on a row that is merely pending, so an outage or the
mass-change guard cannot make it start run after run.
"""

import contextlib
import json
import time
from collections.abc import Callable, Iterator, Mapping

import dagster as dg
import sqlalchemy as sa

from plg_crawler_assets.console_db.changes import RECENT_ROWS, Recent, Slice, WatchedTable
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.reports import highest_id
from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.names import STAGES, Names
from plg_crawler_assets.defs.run_status import runs_under_way
from plg_crawler_assets.defs.schedules import TICK_SECONDS, Cadence, in_words, obstacle
from plg_crawler_assets.defs.sensors import Seen, polling
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation

Clock = Callable[[], float]

_COST = 13  # of each second of a statement; over 10, to allow for connecting and for saved time
_SAVED_SECONDS = 15  # the most that idle time adds up to
_LONGEST_REST_SECONDS = 900  # any more, and a clock was set back
_COUNTED_ROWS = 200_000  # in a tick, of a table whose edits are seen through its index
_RESTS_UNTIL = "rests until"


def changed_rows_sensor(
    names: Names, jobs: Mapping[Operation, AssetJob], cadence: Cadence
) -> dg.SensorDefinition:
    def poll(
        context: dg.SensorEvaluationContext, names: Names, console: Console, seen: Seen
    ) -> dg.SensorResult:
        return look_for_changes(context.instance, names, console, seen)

    return dg.sensor(
        name=names.of("changed_rows"),
        description="Starts an update when a row is edited or deleted, and a create for a low id.",
        jobs=[jobs[Operation.CREATE], jobs[Operation.UPDATE]],
        minimum_interval_seconds=1,  # every poll of the daemon's
        default_status=cadence.sensor_status,
        required_resource_keys={names.console},
    )(polling(names, poll))


def look_for_changes(
    instance: dg.DagsterInstance,
    names: Names,
    console: Console,
    seen: Seen,
    clock: Clock = time.time,
) -> dg.SensorResult:
    """One tick. `seen` is brought up to date."""
    budget = _Budget(_number(seen, _RESTS_UNTIL) / 1000, clock)
    if budget.is_spent():
        return dg.SensorResult(skip_reason="resting, to keep to a tenth of a connection's time")
    tick = _Tick(instance, names, console, seen)
    sources = {source for each in names.data_types for source in (each, each.parent) if source}
    sweeps = [tick.sweep(each) for each in sorted(sources, key=lambda each: each.code)]
    with budget.charged_for(console.engine):
        require_ready(console)
        # A slice of each table in turn, so that a large one holds up no other.
        while sweeps := [sweep for sweep in sweeps if next(sweep, False)]:
            if budget.is_spent():
                break
    seen[_RESTS_UNTIL] = str(int(budget.rests_until * 1000))
    reason = None if tick.requests else in_words(tick.waiting) or "no changed rows"
    return dg.SensorResult(list(tick.requests.values()), reason, json.dumps(seen))


class _Budget:
    """A statement moves `rests_until` on by many times its length. Work stops once that lies ahead.

    Only statements count, or a busy machine would leave the sensor no time to read anything.
    """

    def __init__(self, rests_until: float, clock: Clock) -> None:
        self._clock = clock
        self._began = self._statement_began = clock()
        if rests_until > self._began + _LONGEST_REST_SECONDS:
            rests_until = 0
        self.rests_until = max(rests_until, self._began - _SAVED_SECONDS)

    def is_spent(self) -> bool:
        return not self.rests_until <= self._clock() < self._began + TICK_SECONDS

    @contextlib.contextmanager
    def charged_for(self, engine: sa.Engine) -> Iterator[None]:
        listeners = {"before_cursor_execute": self._begin, "after_cursor_execute": self._charge}
        with contextlib.ExitStack() as stack:
            for event, listener in listeners.items():
                sa.event.listen(engine, event, listener)
                stack.callback(sa.event.remove, engine, event, listener)
            yield

    def _begin(self, *_: object) -> None:
        self._statement_began = self._clock()

    def _charge(self, *_: object) -> None:
        self.rests_until += _COST * (self._clock() - self._statement_began)


class _Tick:
    """A fingerprint is kept only once its rows' work has a run; until then they are read again."""

    def __init__(
        self, instance: dg.DagsterInstance, names: Names, console: Console, seen: Seen
    ) -> None:
        self._instance, self._names, self._console, self._seen = instance, names, console, seen
        self.requests: dict[tuple[DataType, Operation], dg.RunRequest] = {}
        self.waiting: dict[str, str] = {}  # why, by data type
        self._left_to_new_rows: set[DataType] = set()

    def sweep(self, data_type: DataType) -> Iterator[bool]:
        """At most once round the table. After each slice, yields whether to go on."""
        table, seen = WatchedTable(self._console, data_type), self._seen
        if table.is_indexed:
            self._look_at_recent(table)
        slices, counted = table.slices, 0
        kept = [*str(seen.get(data_type.name, "")).split(), *"-" * len(slices)][: len(slices)]
        first = _number(seen, f"{data_type} next")
        for step in range(len(slices)):
            at = (first + step) % len(slices)
            fingerprint, rows = table.fingerprint(slices[at])
            if fingerprint != kept[at] and self._start_work(table, slices[at]):
                kept[at] = fingerprint
            seen[data_type.name] = " ".join(kept)
            seen[f"{data_type} next"] = str((at + 1) % len(slices))
            counted += rows
            yield not (table.is_indexed and counted >= _COUNTED_ROWS)

    def _look_at_recent(self, table: WatchedTable) -> None:
        seen, key = self._seen, f"{table.data_type} recent"
        fingerprint, recent = table.recent()
        last, _, middle = str(seen.get(key, "")).partition(" ")
        if fingerprint == last or not self._start_work(table, recent):
            return
        # So many rows changed that some may have passed unseen: compare every slice again.
        if len(recent.ids) == RECENT_ROWS and middle not in map(str, recent.ids):
            seen.pop(table.data_type.name, None)
        seen[key] = f"{fingerprint} {recent.ids[len(recent.ids) // 2] if recent.ids else ''}"

    def _start_work(self, table: WatchedTable, rows: Slice | Recent) -> bool:
        """Whether all that these rows need now has a run."""
        started = True
        for (data_type, operation), row_id in table.unsent_changes(rows).items():
            if (data_type, operation) in self.requests:
                continue
            if why := self._why_wait(data_type, operation, row_id):
                self.waiting[data_type.name], started = why, False
                continue
            self.requests[data_type, operation] = dg.RunRequest(
                job_name=self._names.of(STAGES[operation].job),
                partition_key=data_type.name,
                tags={"dagster/priority": "1"},
            )
        return started

    def _why_wait(self, data_type: DataType, operation: Operation, row_id: int) -> str | None:
        # `new_rows` gets one tick to start the create for a new highest id, or both would.
        key = f"{data_type} highest"
        if operation is Operation.CREATE:
            if self._seen.get(key) != str(row_id) and row_id == highest_id(
                self._console, data_type
            ):
                self._seen[key] = str(row_id)
                self._left_to_new_rows.add(data_type)
            if data_type in self._left_to_new_rows:
                return "a new row is left to new_rows"
        # A run under way may have stored its set before this change.
        under_way = runs_under_way(self._instance, self._names, STAGES[operation])
        return under_way.get(data_type.name) or obstacle(self._console, data_type, operation)


def _number(seen: Seen, key: str) -> int:
    text = str(seen.get(key))
    return int(text) if text.isdecimal() and len(text) < 20 else 0
