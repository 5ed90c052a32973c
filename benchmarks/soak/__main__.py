"""python -m benchmarks.soak [--minutes N] [--every SECONDS] [--busy] [--celery], on Linux."""

import argparse
import sys
import time
from collections.abc import Callable

from benchmarks.soak import report
from benchmarks.soak.churn import Churn
from benchmarks.soak.memory import Sample, sample
from benchmarks.soak.system import System, running_system

MOST_MINUTES = 24 * 60
SETTLING_SECONDS = 420  # a five-minute schedule, and its runs
SAMPLE_SECONDS = 5
OUTAGE_SECONDS = 15


def settle(system: System) -> float | None:
    """How long it took to come into sync, if it did."""
    started = time.monotonic()
    while system.difference():
        if time.monotonic() - started > SETTLING_SECONDS:
            return None
        time.sleep(SAMPLE_SECONDS)
    return time.monotonic() - started


def stir(system: System, churn: Churn, seconds: float) -> tuple[list[report.Span], list[Sample]]:
    """PLG is down a third of the way through, and the database at two thirds."""
    started, samples, outages = time.time(), [], []

    def change_until(moment: float, can_write: bool = True) -> None:
        while (now := time.time()) < moment:
            if can_write:
                churn.change_if_due()
            if not samples or now - started >= samples[-1].seconds + SAMPLE_SECONDS:
                samples.append(sample(system.stack, now - started))
            time.sleep(0.25)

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


def soak(minutes: float, every: float, busy: bool, celery: bool) -> str | None:
    """Returns what went wrong."""
    with running_system(busy, celery) as system:
        churn = Churn(system.world, every)
        if settle(system) is None:
            return f"The first rows were not synced: {system.difference()}"
        started = time.time()
        outages, samples = stir(system, churn, minutes * 60)
        span = (started, time.time())
        settled = settle(system)
        print(f"{churn.summary()} in {(span[1] - started) / 60:.1f} minutes")
        report.delays(churn.inserted_at, system.created_at(), outages)
        report.memory(samples)
        report.growth(samples)
        report.storage(system.dagster_url, span)
        if dead := system.stopped():
            return f"These stopped by themselves: {dead}"
        if settled is None:
            return f"NOT in sync after {SETTLING_SECONDS} s: {system.difference()}"
        print(f"\nIn sync with the crawler's database {settled:.0f} s after the last change.")
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="of changes")
    parser.add_argument("--every", type=float, default=60, help="seconds between changes")
    parser.add_argument("--busy", action="store_true", help="run the syncing jobs every minute")
    parser.add_argument("--celery", action="store_true", help="run the steps on two workers")
    options = parser.parse_args()
    if not 1 <= options.minutes <= MOST_MINUTES:
        parser.error(f"--minutes takes 1 to {MOST_MINUTES}")
    sys.exit(soak(options.minutes, options.every, options.busy, options.celery))


if __name__ == "__main__":
    main()
