"""This console's records as flat rows, the same in a DataFrame and in an export."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, Self

from plg_crawler_assets.contract import Record, RecordPage, RecordSummary, field_column, target_keys
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.plg_api.lists import ServedRecords
from plg_crawler_assets.settings import Settings

Row = dict[str, object]

_ROW_ID = re.compile("-?[0-9]{1,19}")


class RecordSource(Protocol):
    def page(self, data_type: str, prefix: str, after: int) -> RecordPage: ...

    def summary(self, data_type: str, prefix: str) -> RecordSummary: ...


@dataclass(frozen=True)
class RecordRows:
    source: RecordSource
    reference_prefix: str

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        """`up --sources` tells only its own parts where its crawler is; others read its file."""
        if settings.plg_api_url is not None:
            return cls(ServedRecords(PlgClient(settings)), settings.plg_reference_prefix)
        try:
            from plg_crawler_assets.crawler.settings import CrawlerSettings
            from plg_crawler_assets.operations.local_records import LocalRecords
        except ModuleNotFoundError:
            raise SyncError("Set PLG_API_URL and PLG_API_TOKEN to the bundled crawler's.") from None
        return cls(LocalRecords(CrawlerSettings.load()), settings.plg_reference_prefix)

    def all(self, data_type: DataType) -> Iterator[Row]:
        """Oldest first, a page in memory at a time."""
        after = 0
        while True:
            page = self.source.page(data_type.name, self._prefix(data_type), after)
            if page.data and page.data[-1].id <= after:
                raise SyncError("The crawler repeated a page of records. Check PLG_API_URL.")
            yield from self._rows(page.data, data_type)
            if not (page.has_next and page.data):
                return
            after = page.data[-1].id

    def count_and_newest(self, data_type: DataType) -> tuple[int, list[Row]]:
        summary = self.source.summary(data_type.name, self._prefix(data_type))
        return summary.records, list(self._rows(summary.newest, data_type))

    def _prefix(self, data_type: DataType) -> str:
        return f"{self.reference_prefix}:{data_type.name}:"

    def _rows(self, records: Iterable[Record], data_type: DataType) -> Iterator[Row]:
        prefix, targets = self._prefix(data_type), target_keys(data_type)
        for record in records:
            # Another console's prefix may begin with ours.
            if row_id := _ROW_ID.fullmatch(record.reference or "", len(prefix)):
                yield {
                    "data_type": data_type.name,
                    "row_id": int(row_id[0]),
                    "config_id": record.job_id,
                    "mall_id": record.mall_id,
                    **{name: record.target.get(name) for name in targets},
                    "crawled_at": record.crawled_at,
                    "position": record.position,
                    "url": record.url,
                    **{field_column(name): value for name, value in record.fields.items()},
                }
