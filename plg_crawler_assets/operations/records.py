"""This console's records as flat rows, the same in a DataFrame and in an export."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, Self

from plg_crawler_assets.contract import (
    Record,
    RecordPage,
    RecordSummary,
    field_column,
    target_keys,
)
from plg_crawler_assets.contract_views import (
    Change,
    Choice,
    JobHistory,
    LatestRun,
    Overview,
    ViewPage,
)
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.operations.columns import View
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.plg_api.records import ServedRecords
from plg_crawler_assets.settings import Settings

Row = dict[str, object]
Entry = Record | LatestRun | Change

_ROW_ID = re.compile("-?[0-9]{1,19}")
_SPAN = re.compile("([0-9]{1,5})([mhd])")
_UNITS = {"m": timedelta(minutes=1), "h": timedelta(hours=1), "d": timedelta(days=1)}


class RecordSource(Protocol):
    def page(self, choice: Choice, after: int) -> RecordPage: ...

    def latest(self, choice: Choice, after: int) -> ViewPage[LatestRun]: ...

    def changes(self, choice: Choice, after: int) -> ViewPage[Change]: ...

    def summary(self, choice: Choice) -> RecordSummary: ...

    def overview(self, choice: Choice) -> Overview: ...

    def history(self, job_id: int) -> JobHistory | None:
        """None if there is no such job, or PLG is not the bundled crawler."""


def read_since(given: object) -> datetime | None:
    """A time or a date, which with no zone is in UTC as `crawled_at` is; or a span before now."""
    if given is None:
        return None
    text = str(given).strip()
    try:
        if span := _SPAN.fullmatch(text):
            given = int(span[1]) * _UNITS[span[2]]
        if isinstance(given, timedelta):
            return datetime.now(UTC) - given
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time. Give since as 2026-01-31, 2026-01-31T09:00+09:00, or a span"
            " such as 30m, 12h or 7d."
        ) from None


def choice_of(reference_prefix: str, data_type: DataType, since: datetime | None = None) -> Choice:
    return Choice(data_type.name, f"{reference_prefix}:{data_type.name}:", since)


def in_pages(read: Callable[[int], Any], cursor: str, after: int = 0) -> Iterator[Any]:
    """The entries of page after page, each of which is asked for by the last one's `cursor`."""
    while True:
        page = read(after)
        if page.data and getattr(page.data[-1], cursor) <= after:
            raise SyncError("The crawler repeated a page of records. Check PLG_API_URL.")
        yield from page.data
        if not (page.has_next and page.data):
            return
        after = getattr(page.data[-1], cursor)


@dataclass(frozen=True)
class RecordRows:
    source: RecordSource
    reference_prefix: str

    @classmethod
    def configured(cls, settings: Settings, timeout: float | None = None) -> Self:
        """`up --sources` tells only its own parts where its crawler is; others read its file."""
        if settings.plg_api_url is not None:
            return cls(ServedRecords(PlgClient(settings), timeout), settings.plg_reference_prefix)
        try:
            from plg_crawler_assets.crawler.settings import CrawlerSettings
            from plg_crawler_assets.operations.local_records import LocalRecords
        except ModuleNotFoundError:
            raise SyncError("Set PLG_API_URL and PLG_API_TOKEN to the bundled crawler's.") from None
        return cls(LocalRecords(CrawlerSettings.load()), settings.plg_reference_prefix)

    def choice(self, data_type: DataType, since: datetime | None = None) -> Choice:
        return choice_of(self.reference_prefix, data_type, since)

    def read(self, data_type: DataType, view: View, since: datetime | None = None) -> Iterator[Row]:
        """A page in memory at a time."""
        choice, source = self.choice(data_type, since), self.source
        read = {View.ALL: source.page, View.LATEST: source.latest, View.CHANGES: source.changes}
        cursor = "job_id" if view is View.LATEST else "id"
        return self.rows(in_pages(lambda after: read[view](choice, after), cursor), data_type)

    def count_and_newest(self, data_type: DataType) -> tuple[int, list[Row]]:
        summary = self.source.summary(self.choice(data_type))
        return summary.records, list(self.rows(summary.newest, data_type))

    def rows(self, entries: Iterable[Entry], data_type: DataType) -> Iterator[Row]:
        choice, targets = self.choice(data_type), target_keys(data_type)
        for entry in entries:
            if (row_id := row_id_of(entry, choice)) is not None:
                shared = {
                    "data_type": data_type.name,
                    "row_id": row_id,
                    "config_id": entry.job_id,
                    "mall_id": entry.mall_id,
                    **{name: entry.target.get(name) for name in targets},
                    "crawled_at": entry.crawled_at,
                }
                yield from (shared | own for own in own_cells(entry))


def row_id_of(entry: Entry, choice: Choice) -> int | None:
    """None if it is another console's, whose prefix may begin with ours."""
    found = _ROW_ID.fullmatch(entry.reference or "", len(choice.reference_prefix))
    return int(found[0]) if found else None


def own_cells(entry: Entry) -> Iterator[Row]:
    if isinstance(entry, Change):
        yield {"item": entry.item, "field": entry.field, "old": entry.old, "new": entry.new}
        return
    items = [(entry.position, entry)] if isinstance(entry, Record) else enumerate(entry.items, 1)
    for position, item in items:
        fields = {field_column(name): value for name, value in item.fields.items()}
        yield {"position": position, "url": item.url, **fields}
