"""python -m benchmarks.results [--records SMALL LARGE] [--rows N] [--postgres]

The views and `export`, on a short and a long history of the same rows. Each database is filled in
the format of release 0.1.0, so the upgrade is measured too.
"""

import argparse
import contextlib
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa
from alembic import command

from benchmarks.measure import PLG_CRAWLER, Measured, measure
from benchmarks.sync.consoles import databases
from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.models import JobSpec, Target
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.sources.model import Sources
from plg_crawler_assets.crawler.store import migrations
from plg_crawler_assets.crawler.store.database import Database, database_url
from plg_crawler_assets.crawler.store.jobs import JobTable
from plg_crawler_assets.crawler.store.schema import records
from plg_crawler_assets.databases import alembic_config

TIME_TARGET, MEMORY_TARGET = 2, 1.5
# Timed from inside, since starting Python and pandas takes longer than the answer does.
FRAME = """
import sys, time
from plg_crawler_assets.results import crawl_results
crawl_results("reviews")
started = time.perf_counter()
rows = len(crawl_results("product", *sys.argv[1:]))
print(rows, time.perf_counter() - started)
"""


def fill(url: str, rows: int, days: int) -> None:
    """A record a day for each row, up to an hour ago. Each price changes every fifth day."""
    with contextlib.closing(
        Database(database_url(CrawlerSettings(crawler_database_url=url)))
    ) as db:
        config = alembic_config(Path(migrations.__file__).parent)
        with db.write() as config.attributes["connection"]:
            command.upgrade(config, "0002")
        targets = {
            f"gb_console:product:{row}": {"input": f"{row:013}", "input_type": "jan"}
            for row in range(rows)
        }
        specs = {name: JobSpec(Target("product", 1, t), 1, 0, False) for name, t in targets.items()}
        made = JobTable(db, Clock()).create_configs(specs, Sources.model_construct())
        for day in range(days):
            at = datetime.now(UTC) - timedelta(days=days - 1 - day, hours=1)
            shared = {"data_type": "product", "mall_id": 1, "position": 1, "crawled_at": at}
            found = [
                shared
                | {"job_id": made[name].id, "execution_id": day * rows + row, "reference": name}
                | {"target": target, "url": f"https://shop.example/items/{target['input']}"}
                | {"fields": {"name": f"商品 {row}", "price": 1000 + (row + day) // 5 % 50}}
                for row, (name, target) in enumerate(targets.items())
            ]
            with db.write() as connection:
                connection.execute(sa.insert(records), found)
        started = time.perf_counter()
        migrations.migrate(db)
        print(f"upgrade of {rows * days:,} records: {time.perf_counter() - started:.1f} s")


def frame(url: str, expected: int, *arguments: str) -> Measured:
    done = measure([sys.executable, "-c", FRAME, *arguments], {"CRAWLER_DATABASE_URL": url})
    rows, seconds = done.output.split()
    assert int(rows) == expected, (rows, expected)
    return done._replace(seconds=float(seconds))


def export(url: str, expected: int, suffix: str) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["export", "--data-type=product", f"--out={folder}/out.{suffix}"]
        done = measure([PLG_CRAWLER, *arguments], {"CRAWLER_DATABASE_URL": url})
    assert done.output.startswith(f"Wrote {expected:,} records"), done.output
    return done


def measures(url: str, rows: int, count: int) -> dict[str, Measured]:
    fill(url, rows, count // rows)
    return {
        "latest": frame(url, rows, "latest"),
        "changes since yesterday": frame(url, rows // 5, "changes", "1d"),
        **{f"export .{each}": export(url, count, each) for each in ("csv", "jsonl", "parquet")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--rows", type=int, default=10_000, help="a multiple of 5")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args()
    with databases("postgresql" if options.postgres else "sqlite") as new_database:
        short, long = (measures(new_database(), options.rows, each) for each in options.records)
    print(
        f"Targets: at most {TIME_TARGET} times a view's time, and {MEMORY_TARGET} times any memory"
    )
    for name in short:
        one, other = short[name], long[name]
        print(
            f"{name:24} {one.seconds:6.2f} s, {other.seconds:6.2f} s"
            f" ({other.seconds / one.seconds:.2f} times)"
            f"  {one.megabytes:4.0f} MB, {other.megabytes:4.0f} MB"
            f" ({other.megabytes / one.megabytes:.2f} times)"
        )


if __name__ == "__main__":
    main()
