"""The sensors: one starts a create for new rows, and one reports the source tables."""

import json
import time
from collections.abc import Callable

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready, require_tables
from plg_crawler_assets.console_db.reports import highest_id, summarise_source
from plg_crawler_assets.defs.dagster_internals import AssetJob
from plg_crawler_assets.defs.names import STAGES, Names
from plg_crawler_assets.defs.notices import pause_notes
from plg_crawler_assets.defs.resources import console_resource
from plg_crawler_assets.defs.run_status import runs_under_way
from plg_crawler_assets.defs.schedules import (
    NOTHING_TO_SEND,
    TICK_SECONDS,
    Cadence,
    in_words,
    may_have_work,
    obstacle,
)
from plg_crawler_assets.defs.tables import table_reports
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import SettingError

Seen = dict[str, str]  # a sensor's cursor: what it last saw of each data type
Poll = Callable[[dg.SensorEvaluationContext, Names, Console, Seen], dg.SensorResult]

_REFUSED, _PAUSED = "has refused rows", "paused"  # in a cursor's keys
_POLL_SECONDS = 60
_REST = 50  # times as long as the last poll of a table took, so that it is read 2% of the time


def new_rows_sensor(names: Names, job: AssetJob, cadence: Cadence) -> dg.SensorDefinition:
    return dg.sensor(
        name=names.of("new_rows"),
        description="Starts a create when a table's highest id changes.",
        job=job,
        # The daemon polls every 5 s, and an interval of 5 would miss every other poll.
        minimum_interval_seconds=1,
        default_status=cadence.sensor_status,
        required_resource_keys={names.console},
    )(polling(names, _request_creates))


def source_tables_sensor(names: Names, checks: AssetJob, cadence: Cadence) -> dg.SensorDefinition:
    return dg.sensor(
        name=names.of("source_tables"),
        description="Reports a wishlist table as materialised when its rows or statuses change.",
        job=checks,
        minimum_interval_seconds=_POLL_SECONDS,
        default_status=cadence.sensor_status,
        required_resource_keys={names.console},
    )(polling(names, _report_sources))


def changed_sources(
    names: Names, console: Console, seen: Seen, clock: Callable[[], float] = time.time
) -> list[dg.AssetMaterialization]:
    """For the tables that are due a poll and differ from `seen`, which is brought up to date."""
    require_tables(console)
    events: list[dg.AssetMaterialization] = []
    deadline = clock() + TICK_SECONDS
    for data_type in names.data_types:
        began, rest_key = clock(), f"{data_type} rests until"
        rests_until = str(seen.get(rest_key))
        if began > deadline or (rests_until.isdecimal() and began < int(rests_until)):
            continue
        summary = summarise_source(console, data_type)
        rest = _REST * (clock() - began)
        seen[rest_key] = str(int(began + rest)) if rest > _POLL_SECONDS else ""
        seen[f"{data_type} {_REFUSED}"] = str("sending_status/Error" in summary.by_status)
        state = f"{summary.version} {summary.with_config} {summary.by_status}"
        if seen.get(data_type.name) != state:
            seen[data_type.name] = state
            events += table_reports(names, console, data_type, summary)
    return events


def polling(names: Names, poll: Poll) -> Callable[[dg.SensorEvaluationContext], dg.SensorResult]:
    def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            with console_resource(context, names).open() as console:
                return poll(context, names, console, _read_cursor(context.cursor))
        except (SyncError, SettingError) as error:
            # The schedules' runs report an outage; an error here would repeat every few seconds.
            return dg.SensorResult(skip_reason=str(error))

    return tick


def _read_cursor(text: str | None) -> Seen:
    """An operator can edit it in the UI; one that makes no sense starts afresh."""
    try:
        return dict(json.loads(text or "{}"))
    except (TypeError, ValueError):
        return {}


def _request_creates(
    context: dg.SensorEvaluationContext, names: Names, console: Console, seen: Seen
) -> dg.SensorResult:
    began = time.monotonic()
    require_ready(console)
    highest = {each: str(highest_id(console, each)) for each in names.data_types}
    changed = [each for each in names.data_types if seen.get(each.name) != highest[each]]
    under_way = runs_under_way(context.instance, names, STAGES[Operation.CREATE]) if changed else {}
    requests, skipped = [], {}
    for each in changed:
        # The cursor stays, since a run under way may have stored its set before this row came.
        if why := under_way.get(each.name) or obstacle(console, each, Operation.CREATE):
            skipped[each.name] = why
            continue
        seen[each.name] = highest[each]
        if may_have_work(console, each, Operation.CREATE, began):
            # Ahead of a tick's runs in the queue, since somebody may be waiting for this row.
            requests.append(dg.RunRequest(partition_key=each.name, tags={"dagster/priority": "1"}))
        else:
            skipped[each.name] = NOTHING_TO_SEND
    reason = None if requests else in_words(skipped) or "no new rows"
    return dg.SensorResult(requests, skip_reason=reason, cursor=json.dumps(seen))


def _report_sources(
    _: dg.SensorEvaluationContext, names: Names, console: Console, seen: Seen
) -> dg.SensorResult:
    def warnings() -> Seen:
        return {key: each for key, each in seen.items() if key.endswith((_REFUSED, _PAUSED))}

    before = warnings()
    events = changed_sources(names, console, seen)
    seen[_PAUSED] = str(pause_notes(console))
    # At first sight, and when a command pauses syncing or meets a refusal, the checks run at once.
    checks = [] if warnings() == before else [dg.RunRequest()]
    reason = None if events or checks else "no table that was due a look has changed"
    return dg.SensorResult(
        checks, asset_events=[*events], skip_reason=reason, cursor=json.dumps(seen)
    )
