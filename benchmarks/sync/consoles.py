"""Databases with their durability on, filled with new products."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import sqlalchemy as sa

from benchmarks.measure import PLG_CRAWLER
from benchmarks.sync.wire import product
from plg_crawler_assets.console_db.schema import TABLES
from plg_crawler_assets.domain.data_types import PRODUCT
from plg_crawler_assets_tests.support.servers import MariaDb, Postgres

KINDS = ("sqlite", "postgresql", "mariadb")


@contextlib.contextmanager
def databases(kind: str) -> Iterator[Callable[[], str]]:
    """Yields a function that makes an empty database and returns its URL."""
    if kind == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            yield lambda: f"sqlite:///{Path(tempfile.mkdtemp(dir=folder), 'console.db')}"
    else:
        with {"postgresql": Postgres, "mariadb": MariaDb}[kind](durable=True) as server:
            yield server.new_database


def fill(url: str, rows: int) -> str:
    init = [PLG_CRAWLER, "init", "--create-console-tables"]
    subprocess.run(init, env={"GB_CONSOLE_URL": url}, check=True, capture_output=True)
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        for first in range(1, rows + 1, 20_000):
            some = range(first, min(first + 20_000, rows + 1))
            connection.execute(sa.insert(TABLES[PRODUCT]), [product(row_id) for row_id in some])
    return url


def count_sent(url: str) -> int:
    row = TABLES[PRODUCT].c
    query = sa.select(sa.func.count(row.crawl_config_id.distinct())).where(row.sending_status == 1)
    return _scalar(url, query)


def config_id_of(url: str, row_id: int) -> int:
    row = TABLES[PRODUCT].c
    return _scalar(url, sa.select(row.crawl_config_id).where(row.id == row_id))


def _scalar(url: str, query: sa.Executable) -> int:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        return int(connection.execute(query).scalar_one())
