"""Records straight from the crawler's database, for a machine that runs the crawler itself.

Apart from `records`, which has to load without the crawler's extra.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from plg_crawler_assets.contract import MAX_PAGE, RecordPage, RecordSummary
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.store.database import Database, StoreDownError, database_url
from plg_crawler_assets.crawler.store.results import RecordFilter, Records
from plg_crawler_assets.domain.errors import SyncError


class LocalRecords:
    def __init__(self, settings: CrawlerSettings) -> None:
        self._url = url = database_url(settings)
        if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
            raise SyncError(
                f"There is no crawler's database at {url.database}. Set PLG_API_URL and"
                " PLG_API_TOKEN to the crawler's, or PLG_HOME to the folder that it uses."
            )

    def page(self, data_type: str, prefix: str, after: int) -> RecordPage:
        with self._opened() as records:
            return records.page(RecordFilter(data_type, prefix), after, MAX_PAGE)

    def summary(self, data_type: str, prefix: str) -> RecordSummary:
        with self._opened() as records:
            return records.summary(RecordFilter(data_type, prefix))

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Records]:
        try:
            with contextlib.closing(Database(self._url)) as database, database.any_fault_as_down():
                yield Records(database)
        except StoreDownError as error:
            raise SyncError(
                f"Cannot read the crawler's database (CRAWLER_DATABASE_URL or PLG_HOME): {error}."
            ) from None
