"""python -m benchmarks.audit [--databases ...] [--configs N] [--delay SECONDS]"""

import argparse
import json
import sys
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.measure import PLG_CRAWLER, Measured
from benchmarks.sync.__main__ import HERE, Bench, slow_plg
from benchmarks.sync.consoles import KINDS, databases


class Round(NamedTuple):
    creating: Measured
    listing: Measured
    audit: Measured


def run_round(kind: str, new_database: Callable[[], str], configs: int, delay: float) -> Round:
    with slow_plg(delay, keeps_configs=True) as plg:
        bench = Bench(kind, plg, new_database)
        creating, url = bench.create(configs)
        listing = bench.run([sys.executable, HERE / "bare_listing.py"], url, 0)
        audit = bench.run([PLG_CRAWLER, "audit", "--data-type=product", "--json"], url, 0)
    if {int(listing.output), json.loads(audit.output)["compared"]} != {configs}:
        raise RuntimeError(f"not all of the {configs} configs were listed and compared")
    return Round(creating, listing, audit)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--databases", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--configs", type=int, default=1_000_000)
    parser.add_argument("--delay", type=float, default=0.05, help="of each of PLG's replies")
    arguments = parser.parse_args()
    for kind in arguments.databases:
        with databases(kind) as new_database:
            small, (creating, listing, audit) = (
                run_round(kind, new_database, configs, arguments.delay)
                for configs in (arguments.configs // 10, arguments.configs)
            )
        print(
            f"{kind:<11} an audit of {arguments.configs:,} configs: {audit.seconds:.1f} s,"
            f" {audit.seconds / creating.seconds:.2f} times creating them,"
            f" {audit.seconds / listing.seconds:.2f} times the bare listing;"
            f" {audit.megabytes:.0f} MB,"
            f" {audit.megabytes / small.audit.megabytes:.2f} times the memory of a tenth as many",
            flush=True,
        )


if __name__ == "__main__":
    main()
