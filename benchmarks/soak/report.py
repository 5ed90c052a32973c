"""The soak's figures."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from dagster._utils.schedules import cron_string_iterator

from benchmarks.soak.memory import Sample
from plg_crawler_assets.domain.data_types import DATA_TYPES
from plg_crawler_assets.settings import Settings

Span = tuple[float, float]

_DAY = 86_400
_TARGETS = (("median", 0.5, 15), ("95th percentile", 0.95, 30))
_RUNS = """
    SELECT pipeline_name AS job, status, count(*) AS events, sum(length(event)) AS size,
        extract(epoch FROM create_timestamp)::float AS at,
        run_id IN (SELECT run_id FROM run_tags WHERE key = 'dagster/sensor_name') AS by_sensor
    FROM runs JOIN event_logs USING (run_id) GROUP BY run_id, runs.id"""
_RUNLESS = """
    SELECT 1 AS events, length(event) AS size, extract(epoch FROM timestamp)::float AS at
    FROM event_logs WHERE run_id = ''"""


def delays(
    inserted: Mapping[str, float], created: Mapping[str, float], outages: list[Span]
) -> None:
    calm: list[float] = []
    hit: list[float] = []
    for reference, start in inserted.items():
        end = created.get(reference, math.inf)
        met = any(start < over and end > began for began, over in outages)
        (hit if met else calm).append(end - start)
    print(f"\nFrom insert to config, while all was up ({len(calm)} rows):")
    for name, share, target in _TARGETS if calm else ():
        delay = sorted(calm)[math.ceil(share * len(calm)) - 1]
        print(f"  {name} {delay:.1f} s, {'within' if delay <= target else 'OVER'} {target} s")
    print(f"  longest {max(calm, default=0):.1f} s")
    print(f"Of {len(hit)} rows that met an outage, the slowest took {max(hit, default=0):.0f} s.")


def memory(samples: Sequence[Sample]) -> None:
    names = list(samples[0].resident)
    print("\nMemory in MB: each service's median, and all processes with the runs")
    print(f"{'until':>9}" + "".join(f"{name:>11}" for name in (*names, "all, least", "all, most")))
    size = math.ceil(len(samples) / 6)
    for part in (samples[at : at + size] for at in range(0, len(samples), size)):
        own = ([each.resident[name] for each in part if name in each.resident] for name in names)
        totals = [each.total for each in part]
        figures = (*(statistics.median(seen or [0]) for seen in own), min(totals), max(totals))
        print(f"{part[-1].seconds / 60:5.1f} min" + "".join(f"{each:11.0f}" for each in figures))


def storage(url: str, span: Span) -> None:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        runs, runless = (connection.execute(sa.text(query)).all() for query in (_RUNS, _RUNLESS))
    statuses = sorted(run.status for run in runs)
    counts = (f"{len([*same])} {status}" for status, same in itertools.groupby(statuses))
    print(f"\nRuns: {', '.join(counts)}")

    def daily(rows: Sequence[Any], is_run: bool = True) -> list[float]:
        during = [row for row in rows if span[0] <= row.at <= span[1]]
        return _scaled(during, _DAY / (span[1] - span[0]), is_run)

    def scheduled(job: str, setting: str, runs_a_tick: int) -> list[float]:
        done = [run for run in runs if run.job == job and run.status == "SUCCESS"]
        return _scaled(done, _ticks_a_day(setting) * runs_a_tick / max(len(done), 1))

    types, reports = len(DATA_TYPES), daily(runless, is_run=False)
    idle = [
        scheduled("sync_failed_crawls", "plg_failures_cron", types),
        scheduled("check_health", "plg_checks_cron", 1),
    ]
    sending = [
        scheduled("create_configs", "plg_create_cron", types),
        scheduled("update_configs", "plg_update_cron", types),
        daily([run for run in runs if run.by_sensor]),
        reports,
    ]
    print("A day would store (MB is the events' text, before compression and indexes):")
    for name, parts in (
        ("as here, each job every minute", [daily(runs), reports]),
        ("default cadence, these changes, at most", idle + sending),
        ("default cadence, no changes", idle),
    ):
        count, events, size = map(sum, zip(*parts, strict=True))
        print(f"  {name:<40}{count:8,.0f} runs{events:10,.0f} events{size / 1e6:7,.0f} MB")


def _scaled(rows: Sequence[Any], factor: float, is_run: bool = True) -> list[float]:
    sums = (len(rows) * is_run, sum(row.events for row in rows), sum(row.size for row in rows))
    return [float(each) * factor for each in sums]


def _ticks_a_day(setting: str) -> int:
    ticks = cron_string_iterator(_DAY, Settings.model_fields[setting].default, "UTC")
    return len([*itertools.takewhile(lambda tick: tick.timestamp() < 2 * _DAY, ticks)])
