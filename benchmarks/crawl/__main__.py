"""python -m benchmarks.crawl [--parts manuals slow memory]"""

import argparse
import compileall
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import plg_crawler_assets
from benchmarks.measure import PLG_CRAWLER, local_site, measure, rival_python
from plg_crawler_assets_tests.support.programs import MANUALS, Manual, wget_command

HERE = Path(__file__).parent
CONNECTIONS = 16
_WGET_MET_A_404 = 8


class Run(NamedTuple):
    pages: int
    seconds: float
    megabytes: float


Crawler = Callable[[str, int], Run]


def _into_lines(command: Callable[[Path], list[object]]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "pages.jsonl")
        seconds, megabytes, _ = measure(command(out))
        with out.open("rb") as lines:
            return Run(len({json.loads(line)["url"] for line in lines}), seconds, megabytes)


def ours(url: str, connections: int) -> Run:
    options = ["--delay=0", f"--concurrency={connections}"]
    return _into_lines(lambda out: [PLG_CRAWLER, "crawl", url, f"--out={out}", *options])


def scrapy(url: str, connections: int) -> Run:
    python = rival_python("scrapy", "scrapy", "uvloop")
    return _into_lines(lambda out: [python, HERE / "with_scrapy.py", url, out, connections])


def bare_loop(url: str, connections: int) -> Run:
    return _into_lines(lambda out: [sys.executable, HERE / "bare_loop.py", url, out, connections])


def wget(url: str, _: int) -> Run:
    """One connection, and it saves each page in place of reading its text."""
    with tempfile.TemporaryDirectory() as folder:
        seconds, megabytes, _output = measure(wget_command(url, folder), ok=(0, _WGET_MET_A_404))
        return Run(len(list(Path(folder).rglob("*.html"))), seconds, megabytes)


def race(title: str, url: str, connections: int, rivals: list[Crawler], rounds: int) -> None:
    """They run alternately, and each is given its median."""
    crawlers: list[Crawler] = [ours, *rivals]
    laps = [[crawler(url, connections) for crawler in crawlers] for _ in range(rounds)]
    counts = {run.pages for lap in laps for run in lap}
    if len(counts) != 1:
        raise RuntimeError(f"the crawlers found different numbers of pages: {laps}")
    pages = counts.pop()
    rates = [statistics.median(pages / r.seconds for r in runs) for runs in zip(*laps, strict=True)]
    print(f"{title}, {pages:,} pages\n  plg-crawler {rates[0]:>6,.0f} pages/s")
    for rival, rate in zip(rivals, rates[1:], strict=True):
        ratio = f"plg-crawler is at {rates[0] / rate:.2f} times that"
        print(f"  {rival.__name__:<11} {rate:>6,.0f} pages/s; {ratio}", flush=True)


def memory(site: str, pages: int) -> None:
    small, large = (ours(f"{site}/{count}/0/0", CONNECTIONS) for count in (pages // 10, pages))
    if (small.pages, large.pages) != (pages // 10, pages):
        raise RuntimeError(f"pages were missed: {small}, {large}")
    print(
        f"peak memory, {small.pages:,} to {large.pages:,} pages: {small.megabytes:.0f} to"
        f" {large.megabytes:.0f} MB, {large.megabytes / small.megabytes:.2f} times"
        f" ({large.pages / large.seconds:,.0f} pages/s)"
    )


def main() -> None:
    parts = ("manuals", "slow", "memory")
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3, help="of each race")
    parser.add_argument("--slow-pages", type=int, default=20_000)
    parser.add_argument("--large", type=int, default=200_000, help="pages, for the memory")
    arguments = parser.parse_args()
    # As pip leaves it, and as the rivals' packages are.
    compileall.compile_dir(Path(plg_crawler_assets.__file__).parent, quiet=1)
    for package in MANUALS if "manuals" in arguments.parts else ():
        with Manual(package) as manual:
            start = f"{manual.url}/index.html"
            race(package, start, CONNECTIONS, [scrapy, wget, bare_loop], arguments.rounds)
    with local_site(HERE / "generated_site.py") as site:
        if "slow" in arguments.parts:
            start = f"{site}/{arguments.slow_pages}/100/0"
            race("100 ms replies, 200 connections", start, 200, [bare_loop], arguments.rounds)
        if "memory" in arguments.parts:
            memory(site, arguments.large)


if __name__ == "__main__":
    main()
