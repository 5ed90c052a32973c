"""python -m benchmarks.serve [--jobs N] [--rounds N] [--database sqlite|postgresql]

From the first config sent to the last record stored, beside Scrapy writing the same fields to a
file. Neither is timed while it starts.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.intake import KINDS, body, serving
from benchmarks.measure import HERE, local_site, measure, rival_python
from benchmarks.serve.shop import price_of
from benchmarks.sync.consoles import databases

CONNECTIONS = 16
BATCH = 100
SOURCES = """
schedules.1 = 1440
[[sources]]
mall_id = 1
name = "shop"
delay_seconds = 0
[sources.product]
url = "%s/items/{input}"
fields.name = "h1"
fields.price = { css = ".price", as = "price" }
fields.stock = ".stock"
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float


def cpu_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def stored(api: httpx.Client) -> Iterator[dict[str, Any]]:
    after = 0
    while page := api.get("/api/v1/records", params={"after": after, "limit": 1000}).json()["data"]:
        yield from (record["fields"] for record in page)
        after = page[-1]["id"]


def check(records: list[dict[str, Any]], jobs: int) -> None:
    codes = [int(f"49{n:011}") for n in range(jobs)]
    found = sorted((each["name"], each["price"], each["stock"]) for each in records)
    if found != [(f"Item {code}", price_of(code), "In stock") for code in codes]:
        raise RuntimeError(f"{len(records):,} records, and not the {jobs:,} that were due")


def ours(shop: str, jobs: int, database_url: str) -> Run:
    bodies = [body(range(first, min(first + BATCH, jobs))) for first in range(0, jobs, BATCH)]
    slots = {"CRAWLER_JOBS_PER_SOURCE": str(CONNECTIONS)}
    with serving(database_url, SOURCES % shop, slots) as (api, pid):
        started, cpu = time.perf_counter(), cpu_seconds(pid)
        for each in bodies:
            api.post("/bulk-create", content=each).raise_for_status()
        while any(map(api.get("/api/v1/jobs/counts").json().get, ("pending", "running"))):
            time.sleep(0.25)
        run = Run(time.perf_counter() - started, cpu_seconds(pid) - cpu)
        check(list(stored(api)), jobs)
    return run


def scrapy(shop: str, jobs: int) -> Run:
    python = rival_python("scrapy", "scrapy", "uvloop")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "records.jsonl")
        command = [python, "-m", "benchmarks.serve.with_scrapy", shop, out, CONNECTIONS, jobs]
        printed = measure(command, {"PYTHONPATH": str(HERE.parent)}).output
        check([json.loads(line) for line in out.read_text().splitlines()], jobs)
    return Run(*map(float, printed.split()))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--jobs", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=1, help="they run alternately")
    parser.add_argument("--database", choices=KINDS, default="sqlite")
    arguments = parser.parse_args()
    jobs = arguments.jobs
    with local_site(HERE / "serve/shop.py") as shop, databases(arguments.database) as new_database:
        laps = [
            (ours(shop, jobs, new_database()), scrapy(shop, jobs)) for _ in range(arguments.rounds)
        ]
    own, rival = (
        Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*laps, strict=True)
    )
    for name, run in ((f"serve on {arguments.database}", own), ("Scrapy", rival)):
        each = f"{run.cpu_seconds / jobs * 1000:.2f} ms of CPU each"
        print(f"{name:<20} {jobs / run.seconds:>6,.0f} products/s, {each}")
    print(f"serve is at {rival.seconds / own.seconds:.2f} times Scrapy, on {jobs:,} products")


if __name__ == "__main__":
    main()
