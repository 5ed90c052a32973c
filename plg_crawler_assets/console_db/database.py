"""The connection to the console's database: transactions, and what to do when they fail."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sa
import tenacity

from plg_crawler_assets.console_db.backends import BACKENDS, Access, Query, Row
from plg_crawler_assets.console_db.columns import TableColumns
from plg_crawler_assets.console_db.schema import console_table, slots
from plg_crawler_assets.console_map import load_map
from plg_crawler_assets.databases import (
    driver_message,
    has_unescaped_at,
    is_read_only,
    parse_url,
    reconnect_when_read_only,
    share_between_threads,
    sqlite_problem,
)
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType
from plg_crawler_assets.domain.errors import ReadOnlyError, SyncError
from plg_crawler_assets.domain.models import CrawlCodes, SendingCodes, StatusCodes
from plg_crawler_assets.domain.time import Backoff, Reservation, micros
from plg_crawler_assets.settings import Settings

T = TypeVar("T")

# How long a transaction is tried again: enough for a restart or a long lock of the console's.
_RETRY_SECONDS = 60


class Console:
    """Connects when first used. Close it, or use it in a `with`."""

    def __init__(self, settings: Settings, *, patient: bool = False) -> None:
        self.settings = settings
        self.map = load_map(settings)
        self.data_types = self.map.data_types
        self._tables = {
            each: console_table(each, self.map.given(each), sa.MetaData()) for each in DATA_TYPES
        }
        share_between_threads(self._tables.values())
        self.codes = StatusCodes(
            SendingCodes(*settings.gb_sending_codes),
            CrawlCodes(*settings.gb_crawl_codes),
            settings.gb_active_codes,
        )
        self.backoff = Backoff(settings.plg_retry_base_seconds)
        url = _url(settings)
        if problem := sqlite_problem(url):
            raise SyncError(problem)
        self.backend = BACKENDS[url.get_backend_name()](settings.plg_lease_seconds, patient=patient)
        self.url = url if "+" in url.drivername else url.set(drivername=self.backend.driver)
        try:
            self.engine = self.backend.engine(self.url)
        except (ImportError, sa.exc.ArgumentError, ValueError) as error:
            raise SyncError(
                f"GB_CONSOLE_URL cannot be used: {driver_message(error, self.url)}."
            ) from None
        reconnect_when_read_only(self.engine)
        self.engine.update_execution_options(preserve_rowcount=True)  # of INSERTs too
        self.columns: dict[DataType, TableColumns] = {}  # once `require_table` has looked them up
        self._reached = self._has_written = False
        # SQLite's own lock makes a waiting thread sleep far longer than it needs to.
        self._write_lock = (
            threading.Lock() if self.backend.single_writer else contextlib.nullcontext()
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    def table(self, data_type: DataType) -> sa.Table:
        """Its columns are keyed by our names; their `name` is what the database calls them."""
        return self._tables[data_type]

    @property
    def address(self) -> str:
        """Safe to show: no password, and no query, which may hold one."""
        return sa.URL.create(
            self.url.get_backend_name(),
            host=self.url.host,
            port=self.url.port,
            database=self.url.database,
        ).render_as_string()

    @property
    def file(self) -> Path | None:
        """Where an SQLite database lives."""
        is_file = self.url.get_backend_name() == "sqlite" and "uri" not in self.url.query
        return Path(self.url.database or "") if is_file else None

    def read(self, work: Callable[[sa.Connection], T], access: Access = Access.BY_KEY) -> T:
        return self._run(work, access, write=False, retry=True)

    def all(
        self, query: Query, access: Access = Access.BY_KEY, /, **parameters: Any
    ) -> Sequence[Row]:
        """The rows of one query, which may use the `now` parameter."""

        def read(connection: sa.Connection) -> Sequence[Row]:
            return connection.execute(query, {**parameters, "now": self.now(connection)}).all()

        return self.read(read, access)

    def scalar(self, query: Query, access: Access = Access.BY_KEY) -> Any:
        """The first value of the first row, or None."""
        rows = self.all(query, access)
        return rows[0][0] if rows else None

    def execute(self, statement: sa.Executable, access: Access = Access.BY_KEY) -> int:
        """One write in a transaction of its own. Returns how many rows it matched."""
        return self.write(lambda connection: connection.execute(statement).rowcount, access)

    def write(
        self,
        work: Callable[[sa.Connection], T],
        access: Access = Access.BY_KEY,
        *,
        retry: bool = True,
    ) -> T:
        """Run `work` in one transaction. It runs again after a deadlock or a failover."""
        return self._run(work, access, write=True, retry=retry)

    def now(self, connection: sa.Connection) -> int:
        return int(connection.execute(sa.select(self.backend.now)).scalar_one())

    def reserve(self, seconds: float, lead: float) -> Reservation:
        """For the cap on requests: the next free `seconds`, at least `lead` from now."""
        locked = sa.select(slots.c.free_at, slots.c.reserved_at).with_for_update()

        def work(connection: sa.Connection) -> Reservation:
            if (row := connection.execute(locked).first()) is None:
                zeros = sa.select(*(sa.literal(0).label(column.name) for column in slots.c))
                connection.execute(self.backend.upsert(slots, zeros, overwrite=False))
                row = connection.execute(locked).one()
            now, read_at = self.now(connection), time.monotonic()
            # A clock that was set back must not hold every request up for as long.
            free_at = row.free_at - max(row.reserved_at - now, 0)
            start = max(free_at, now + micros(lead))
            moved = sa.update(slots).values(free_at=start + micros(seconds), reserved_at=now)
            connection.execute(moved)
            return Reservation(start / 1e6, now / 1e6, read_at)

        return self.write(work)

    def _run(
        self, work: Callable[[sa.Connection], T], access: Access, *, write: bool, retry: bool
    ) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_transient),
            wait=tenacity.wait_random_exponential(multiplier=0.05, max=2),
            stop=tenacity.stop_after_delay(_RETRY_SECONDS if retry else 0),
            reraise=True,
        )
        try:
            result = retrying(lambda: self._once(work, access, write))
        except sa.exc.DBAPIError as error:
            kind = ReadOnlyError if is_read_only(error.orig) else SyncError
            raise kind(self._explain(error)) from None
        self._has_written |= write
        return result

    def _once(self, work: Callable[[sa.Connection], T], access: Access, write: bool) -> T:
        with (
            self._write_lock if write else contextlib.nullcontext(),
            self.engine.begin() as connection,
        ):
            self._reached = True
            self.backend.begin(connection, access, write=write)
            return work(connection)

    def _is_transient(self, error: BaseException) -> bool:
        if not isinstance(error, sa.exc.DBAPIError) or error.orig is None:
            return False
        if self.backend.is_contention(error.orig):
            return True
        if is_read_only(error.orig):
            # One that took our last write is failing over; one that never did is a replica.
            return self._has_written and not self.file
        # A server that has answered before is restarting; one that never has is a wrong address.
        return self._reached and not self.file and _is_connection_fault(error)

    def _explain(self, error: sa.exc.DBAPIError) -> str:
        cause = driver_message(error.orig, self.url)
        if is_read_only(error.orig):
            return (
                f"The database at {self.address} is read-only: {cause}. GB_CONSOLE_URL must lead"
                " to one that takes writes: the primary, not a replica."
            )
        advice = ""
        if re.search(r'invalid (connection option "\S*(ssl|tls)|sslmode)', cause, re.I):
            advice = f" For TLS, write {self.backend.tls_spelling}."
        elif re.search(r"during query .*timed out", cause):
            advice = " If it is only slow, allow it longer with ?read_timeout=SECONDS."
        if _is_connection_fault(error):
            lost = f"Cannot reach the database at {self.address}: {cause}."
            return f"{lost} Check GB_CONSOLE_URL.{advice}"
        return f"The database at {self.address} (GB_CONSOLE_URL) said: {cause}.{advice}"


def _is_connection_fault(error: sa.exc.DBAPIError) -> bool:
    connecting = error.statement is None and isinstance(error, sa.exc.OperationalError)
    return connecting or error.connection_invalidated


def _url(settings: Settings) -> sa.URL:
    if settings.gb_console_url is None:
        return sa.URL.create("sqlite", database=str(settings.plg_home.absolute() / "console.db"))
    url = parse_url(settings.gb_console_url)
    if url is None or url.get_backend_name() not in BACKENDS:
        raise SyncError(
            "GB_CONSOLE_URL must be a URL such as mysql://user:password@host/gb_console,"
            " postgresql://user:password@host/gb_console or sqlite:///console.db."
        )
    if has_unescaped_at(settings.gb_console_url):
        raise SyncError("GB_CONSOLE_URL has a second @: write one in a password as %40.")
    return url
