"""python -m benchmarks.soak [--minutes N] [--every SECONDS] [--celery], on Linux."""

import argparse
import sys
import time
from collections.abc import Callable

from benchmarks.soak import report
from benchmarks.soak.churn import Churn
from benchmarks.soak.memory import Sample, sample
from benchmarks.soak.system import System, running_system

MOST_MINUTES = 20
SETTLING_SECONDS = 180
OUTAGE_SECONDS = 15


def settle(system: System) -> float | None:
    """How long it took to come into sync, if it did."""
    started = time.monotonic()
    while system.difference():
        if time.monotonic() - started > SETTLING_SECONDS:
            return None
        time.sleep(2)
    return time.monotonic() - started


def stir(system: System, churn: Churn, seconds: float) -> tuple[list[report.Span], list[Sample]]:
    """PLG is down a third of the way through, and the database at two thirds."""
    started, samples, outages = time.time(), [], []

    def change_until(moment: float, can_write: bool = True) -> None:
        while (now := time.time()) < moment:
            if can_write:
                churn.change()
            samples.append(sample(system.stack, now - started))
            time.sleep(max(0, now + churn.every - time.time()))

    def outage(stop: Callable[[], None], start: Callable[[], None], can_write: bool) -> None:
        began = time.time()
        stop()
        change_until(began + OUTAGE_SECONDS, can_write)
        start()
        outages.append((began, time.time()))

    change_until(started + seconds / 3)
    outage(lambda: system.stack.stop("crawler"), system.start_crawler, can_write=True)
    change_until(started + seconds * 2 / 3)
    outage(system.postgres.stop, system.postgres.start, can_write=False)
    change_until(started + seconds)
    return outages, samples


def soak(minutes: float, every: float, celery: bool) -> str | None:
    """Returns what went wrong."""
    last_change = time.time() + MOST_MINUTES * 60 - SETTLING_SECONDS - 15
    with running_system(celery) as system:
        churn = Churn(system.world, every)
        if settle(system) is None:
            return f"The first rows were not synced: {system.difference()}"
        started = time.time()
        outages, samples = stir(system, churn, min(minutes * 60, last_change - started))
        span = (started, time.time())
        settled = settle(system)
        print(f"{churn.summary()} in {(span[1] - started) / 60:.1f} minutes")
        report.delays(churn.inserted_at, system.created_at(), outages)
        report.memory(samples)
        report.storage(system.dagster_url, span)
        if dead := system.stopped():
            return f"These stopped by themselves: {dead}"
        if settled is None:
            return f"NOT in sync after {SETTLING_SECONDS} s: {system.difference()}"
        print(f"\nIn sync with the crawler's database {settled:.0f} s after the last change.")
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="of changes; it ends within 20")
    parser.add_argument("--every", type=int, choices=range(1, 11), default=4, help="s a change")
    parser.add_argument("--celery", action="store_true", help="run the steps on two workers")
    options = parser.parse_args()
    if not 1 <= options.minutes <= MOST_MINUTES:
        parser.error(f"--minutes takes 1 to {MOST_MINUTES}")
    sys.exit(soak(options.minutes, options.every, options.celery))


if __name__ == "__main__":
    main()
