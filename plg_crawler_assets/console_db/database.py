"""The connection to the console's database: transactions, and what to do when they fail."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar

import sqlalchemy as sa
import tenacity

from plg_crawler_assets.console_db.backends import BACKENDS, Access, Query, Row
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import CrawlCodes, SendingCodes, StatusCodes
from plg_crawler_assets.domain.time import Backoff
from plg_crawler_assets.settings import Settings

T = TypeVar("T")

# How long a transaction is tried again: enough for a restart or a long lock of the console's.
_PATIENCE_SECONDS = 60


class Console:
    """Connects when first used. Close it, or use it in a `with`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.codes = StatusCodes(
            SendingCodes(*settings.gb_sending_codes),
            CrawlCodes(*settings.gb_crawl_codes),
            settings.gb_active_codes,
        )
        self.backoff = Backoff(settings.plg_retry_base_seconds)
        url = _url(settings)
        self.backend = BACKENDS[url.get_backend_name()](idle_seconds=settings.plg_lease_seconds)
        self.url = url if "+" in url.drivername else url.set(drivername=self.backend.driver)
        try:
            self.engine = self.backend.engine(self.url)
        except (ImportError, sa.exc.ArgumentError, ValueError) as error:
            raise SyncError(f"GB_CONSOLE_URL cannot be used: {self._cause(error)}.") from None
        self.engine.update_execution_options(preserve_rowcount=True)  # of INSERTs too
        self.columns: dict[str, frozenset[str]] = {}  # of the console's tables, once looked up
        self._reached = False
        # SQLite's own lock makes a waiting thread sleep far longer than it needs to.
        self._turn = threading.Lock() if self.backend.single_writer else contextlib.nullcontext()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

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
        return self._run(work, access, write=False, patient=True)

    def all(self, query: Query, access: Access = Access.BY_KEY) -> Sequence[Row]:
        return self.read(lambda connection: connection.execute(query).all(), access)

    def write(
        self,
        work: Callable[[sa.Connection], T],
        access: Access = Access.BY_KEY,
        *,
        patient: bool = True,
    ) -> T:
        """Run `work` in one transaction. It runs again after a deadlock or a lost connection."""
        return self._run(work, access, write=True, patient=patient)

    def now(self, connection: sa.Connection) -> int:
        return int(connection.execute(sa.select(self.backend.now)).scalar_one())

    def _run(
        self, work: Callable[[sa.Connection], T], access: Access, *, write: bool, patient: bool
    ) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._may_pass),
            wait=tenacity.wait_random_exponential(multiplier=0.05, max=2),
            stop=tenacity.stop_after_delay(_PATIENCE_SECONDS if patient else 0),
            reraise=True,
        )
        try:
            return retrying(lambda: self._once(work, access, write))
        except sa.exc.DBAPIError as error:
            raise SyncError(self._explain(error)) from None

    def _once(self, work: Callable[[sa.Connection], T], access: Access, write: bool) -> T:
        with self._turn if write else contextlib.nullcontext(), self.engine.begin() as connection:
            self._reached = True
            self.backend.begin(connection, access, write=write)
            return work(connection)

    def _may_pass(self, error: BaseException) -> bool:
        if not isinstance(error, sa.exc.DBAPIError) or error.orig is None:
            return False
        if self.backend.is_contention(error.orig):
            return True
        # A server that has answered before is restarting; one that never has is a wrong address.
        return self._reached and not self.file and _is_connection_fault(error)

    def _explain(self, error: sa.exc.DBAPIError) -> str:
        cause = self._cause(error.orig)
        if _is_connection_fault(error):
            return f"Cannot reach the database at {self.address}: {cause}. Check GB_CONSOLE_URL."
        return f"The database at {self.address} (GB_CONSOLE_URL) said: {cause}."

    def _cause(self, error: BaseException | None) -> str:
        said = str(error.args[-1] if error and error.args else error).strip()
        line = said.partition("\n")[0].rstrip(".")
        return line.replace(self.url.password, "***") if self.url.password else line


def _is_connection_fault(error: sa.exc.DBAPIError) -> bool:
    connecting = error.statement is None and isinstance(error, sa.exc.OperationalError)
    return connecting or error.connection_invalidated


def _url(settings: Settings) -> sa.URL:
    if settings.gb_console_url is None:
        return sa.URL.create("sqlite", database=str(settings.plg_home.absolute() / "console.db"))
    text = settings.gb_console_url.get_secret_value().strip()
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in BACKENDS:
        raise SyncError(
            "GB_CONSOLE_URL must be a URL such as mysql://user:password@host/gb_console,"
            " postgresql://user:password@host/gb_console or sqlite:///console.db."
        )
    # Cut at an unescaped @, the rest of a password would be shown as the address.
    if (
        url.password is not None
        and "@" in text.partition(":")[2].partition(":")[2].partition("@")[2]
    ):
        raise SyncError("GB_CONSOLE_URL has a second @: write one in a password as %40.")
    return url
