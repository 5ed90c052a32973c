"""What the bundled crawler knows of one row, for `explain`. Any other PLG has nothing to add."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from plg_crawler_assets.contract_views import JobHistory
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import count_of
from plg_crawler_assets.domain.time import clock_time
from plg_crawler_assets.operations.charts import Chart, charts_of
from plg_crawler_assets.operations.records import RecordRows, Row, own_cells
from plg_crawler_assets.settings import SettingError, Settings

# `explain` is most needed when things are down, so it does not wait long.
TIMEOUT_SECONDS = 3
_ITEMS = 10
_CHARTS = 3


@dataclass(frozen=True)
class CrawlReport:
    problem: str | None = None  # why the crawler could not be asked
    last_crawl_at: datetime | None = None
    outcome: str | None = None
    reason: str | None = None
    next_crawl_at: datetime | None = None
    values_at: datetime | None = None  # of the last good run
    values_target: str | None = None
    items: int = 0
    values: list[Row] = field(default_factory=list)  # of its first items
    charts: list[Chart] = field(default_factory=list)

    def facts(self) -> dict[str, str]:
        """In words, by name."""
        if self.problem:
            return {"last crawl": f"not known. {self.problem}"}
        why = f": {self.reason}" if self.reason else ""
        last = self.last_crawl_at and f"{clock_time(self.last_crawl_at)}, {self.outcome}{why}"
        facts = {"last crawl": last or "none yet"}
        if self.values_at:
            found = count_of(self.items, "item")
            facts["last good crawl"] = (
                f"{clock_time(self.values_at)}, {found} for {self.values_target}"
            )
        unplanned = "none is planned, or one is under way"
        due = self.next_crawl_at
        return facts | {"next crawl": clock_time(due) if due else unplanned}


def crawl_reports(
    settings: Settings, data_type: DataType, config_ids: Iterable[int | None]
) -> dict[int | None, CrawlReport]:
    """By config id. After one fault it asks no more."""
    wanted = [each for each in dict.fromkeys(config_ids) if each is not None]
    # The bundled crawler speaks the standard dialect.
    if settings.plg_api_url and settings.plg_dialect:
        return {}
    try:
        source = RecordRows.configured(settings, TIMEOUT_SECONDS).source
    except (SyncError, SettingError):
        return {}
    reports: dict[int | None, CrawlReport] = {}
    try:
        for config_id in wanted:
            history = source.history(config_id)
            if history and history.data_type == data_type.name:
                reports[config_id] = _report(history, data_type)
    except SyncError as error:
        return {each: reports.get(each) or CrawlReport(str(error)) for each in wanted}
    return reports


def _report(history: JobHistory, data_type: DataType) -> CrawlReport:
    last, good = next(iter(history.runs), None), history.latest
    return CrawlReport(
        last_crawl_at=last.finished_at if last else None,
        outcome=last.outcome if last else None,
        reason=last.reason if last else None,
        next_crawl_at=history.next_run_at,
        values_at=good.crawled_at if good else None,
        values_target=good.target.get(data_type.term_column) if good else None,
        items=len(good.items) if good else 0,
        values=[*own_cells(good)][:_ITEMS] if good else [],
        charts=charts_of(history, data_type, _CHARTS, datetime.now(UTC)),
    )
