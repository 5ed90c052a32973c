"""Records straight from the crawler's database, for a machine that runs the crawler itself.

Apart from `records`, which has to load without the crawler's extra.
"""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from plg_crawler_assets.contract import MAX_PAGE, RecordPage, RecordSummary
from plg_crawler_assets.contract_views import (
    Change,
    Choice,
    JobHistory,
    LatestRun,
    Overview,
    ViewPage,
)
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.store.database import Database, StoreDownError, database_url
from plg_crawler_assets.crawler.store.jobs import NoSuchJobError
from plg_crawler_assets.crawler.store.recording import has_views
from plg_crawler_assets.crawler.store.results import RecordFilter, Records
from plg_crawler_assets.crawler.store.views import Views
from plg_crawler_assets.domain.errors import SyncError


class LocalRecords:
    def __init__(self, settings: CrawlerSettings) -> None:
        self._url = url = database_url(settings)
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
            raise SyncError(
                f"There is no crawler's database at {url.database}. Set PLG_API_URL and"
                " PLG_API_TOKEN to the crawler's, or PLG_HOME to the folder that it uses."
            )

    def page(self, choice: Choice, after: int) -> RecordPage:
        with self._opened() as database:
            return Records(database).page(_filter(choice), after, MAX_PAGE)

    def summary(self, choice: Choice) -> RecordSummary:
        with self._opened() as database:
            return Records(database).summary(_filter(choice))

    def latest(self, choice: Choice, after: int) -> ViewPage[LatestRun]:
        with self._views() as views:
            return views.latest(_filter(choice), after, MAX_PAGE)

    def changes(self, choice: Choice, after: int) -> ViewPage[Change]:
        with self._views() as views:
            return views.changes(_filter(choice), after, MAX_PAGE)

    def overview(self, choice: Choice) -> Overview:
        with self._views() as views:
            return views.overview(_filter(choice), datetime.now(UTC))

    def history(self, job_id: int) -> JobHistory | None:
        with self._views() as views, contextlib.suppress(NoSuchJobError):
            return views.history(job_id)
        return None

    @contextlib.contextmanager
    def _views(self) -> Iterator[Views]:
        """It does not migrate, since a server of the old release may be running."""
        with self._opened() as database:
            with database.read() as connection:
                if not has_views(connection):
                    raise StoreDownError(
                        "it has no views yet; start `plg-crawler serve` or `up` once to upgrade it"
                    )
            yield Views(database)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Database]:
        try:
            with contextlib.closing(Database(self._url)) as database, database.any_fault_as_down():
                yield database
        except StoreDownError as error:
            raise SyncError(
                f"Cannot read the crawler's database (CRAWLER_DATABASE_URL or PLG_HOME): {error}."
            ) from None


def _filter(choice: Choice) -> RecordFilter:
    return RecordFilter(**choice._asdict())
