"""Connections and transactions, and all that differs between SQLite and PostgreSQL."""

import contextlib
import json
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.settings import SettingError

POOL_SIZE = 5
_MIGRATION_LOCK = int.from_bytes(b"crawler")
_POSTGRESQL_DEFAULTS = {"connect_timeout": "10", "client_encoding": "utf8"}


class StoreDownError(Exception):
    """The database cannot be used just now. The message holds no password."""


def database_url(settings: CrawlerSettings) -> sa.URL:
    if settings.crawler_database_url is None:
        return sa.URL.create("sqlite", database=str(settings.plg_home.absolute() / "crawler.db"))
    try:
        url = sa.make_url(settings.crawler_database_url.get_secret_value().strip())
    except (sa.exc.ArgumentError, ValueError):
        raise SettingError("CRAWLER_DATABASE_URL is not valid: it is not a database URL.") from None
    # The rest of such a password would be read as the host, and shown in the error.
    if "@" in f"{url.host}{url.database if url.host else ''}":
        raise SettingError("CRAWLER_DATABASE_URL is not valid: write an @ in a password as %40.")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg2", query=_POSTGRESQL_DEFAULTS | {**url.query})
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return sa.URL.create("sqlite", database=url.database)
    raise SettingError(
        "CRAWLER_DATABASE_URL is not valid: it must name PostgreSQL or a SQLite file."
    )


class Database:
    def __init__(self, url: sa.URL) -> None:
        self._url = url
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # SQLite has one writer at a time, and its own way to wait lets a busy thread starve others.
        self._writer = threading.Lock() if self._is_sqlite else contextlib.nullcontext()
        own: dict[str, Any] = (
            {"connect_args": {"timeout": 30, "isolation_level": None}}
            if self._is_sqlite
            else {"pool_pre_ping": True, "executemany_mode": "values_plus_batch"}
        )
        self.engine = sa.create_engine(
            url,
            pool_size=POOL_SIZE,
            max_overflow=0,
            hide_parameters=True,
            json_serializer=partial(json.dumps, ensure_ascii=False),
            **own,
        )

    def close(self) -> None:
        self.engine.dispose()

    @contextlib.contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
            raise StoreDownError(self.explain(error)) from None
        except sa.exc.TimeoutError:
            raise StoreDownError("all connections are busy") from None

    @contextlib.contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, in which a row read `with_for_update` stays as it was read."""
        with self._writer, self.read() as connection, connection.begin():
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextlib.contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """A transaction for DDL, which servers that start together get one after the other."""
        if self._is_sqlite:
            Path(self._url.database or "").parent.mkdir(parents=True, exist_ok=True)
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write() as connection:
            if not self._is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield connection

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that takes ON CONFLICT."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def explain(self, error: sa.exc.DBAPIError) -> str:
        line = str(error.orig).strip().partition("\n")[0].rstrip(".")
        return line.replace(self._url.password, "***") if self._url.password else line
