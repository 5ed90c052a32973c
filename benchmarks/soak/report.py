"""The soak's figures."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from benchmarks.soak.memory import Sample

Span = tuple[float, float]

_DAY = 86_400
_LEVEL_MB_AN_HOUR = 6
_TARGETS = (("median", 0.5, 15), ("95th percentile", 0.95, 30))
_RUNS = """
    SELECT status, count(*) AS events, sum(length(event)) AS size,
        extract(epoch FROM create_timestamp)::float AS at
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


def growth(samples: Sequence[Sample]) -> None:
    """A cache that fills grows less in each third of the time; a leak goes on as it began."""
    print("\nGrowth in MB an hour, in each third of the time:")
    size = math.ceil(len(samples) / 3)
    for name in samples[0].resident:
        rates = [_rate(samples[at : at + size], name) for at in range(0, len(samples), size)]
        verdict = "level" if rates[-1] <= _LEVEL_MB_AN_HOUR else "STILL GROWING"
        print(f"{name:>11}" + "".join(f"{rate:9.1f}" for rate in rates) + f"   {verdict}")


def _rate(samples: Sequence[Sample], name: str) -> float:
    seen = [(each.seconds / 3600, each.resident[name]) for each in samples if name in each.resident]
    hours, megabytes = zip(*seen, strict=True)
    return statistics.linear_regression(hours, megabytes).slope if len(seen) > 1 else math.nan


def storage(url: str, span: Span) -> None:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        runs, runless = (connection.execute(sa.text(query)).all() for query in (_RUNS, _RUNLESS))
    statuses = sorted(run.status for run in runs)
    counts = (f"{len([*same])} {status}" for status, same in itertools.groupby(statuses))
    print(f"\nRuns: {', '.join(counts)}")

    during = [row for row in runs if span[0] <= row.at <= span[1]]
    stored = during + [row for row in runless if span[0] <= row.at <= span[1]]
    count, events, size = (
        float(each) * _DAY / (span[1] - span[0])
        for each in (
            len(during),
            sum(row.events for row in stored),
            sum(row.size for row in stored),
        )
    )
    print(f"A day like this would store {count:,.0f} runs and {events:,.0f} events,", end=" ")
    print(f"whose text is {size / 1e6:,.0f} MB before compression and indexes.")
