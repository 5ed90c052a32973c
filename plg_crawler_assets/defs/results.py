"""The assets of what the bundled crawler found. It stays there, and is read from there.

crawl_results ─┬─ latest_results
               └─ result_changes

The three share one step of the job that pulls, which its schedule leaves out while they would say
the same again.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice

import dagster as dg

from plg_crawler_assets.contract import POSITION
from plg_crawler_assets.contract_views import PRICE, Overview
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.metadata import Metadata
from plg_crawler_assets.defs.names import CRAWL_RESULTS, LATEST_RESULTS, RESULT_CHANGES, Names
from plg_crawler_assets.defs.resources import errors_as_failures, plg_resource
from plg_crawler_assets.defs.run_status import last_materialisation
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import count_of
from plg_crawler_assets.operations.charts import charts_of
from plg_crawler_assets.operations.columns import Columns, View
from plg_crawler_assets.operations.records import RecordRows, Row, row_id_of
from plg_crawler_assets.settings import SettingError

RESULT_ASSETS = {
    CRAWL_RESULTS: "What the crawls found: every price, review and rank, with its row and time.",
    LATEST_RESULTS: "Each row's last good crawl, with charts of the rows that moved most.",
    RESULT_CHANGES: "Each field that differs from the crawl before, with the same charts.",
}
_PREVIEW_ROWS = 20
_SHOWN_IF_NULL = {PRICE, "old", "new"}
_AS_OF = "as_of"
_TICK_TIMEOUT = 3  # seconds, for each data type


def result_assets(names: Names) -> dg.AssetsDefinition:
    source = names.asset(CRAWL_RESULTS)
    configs = {names.asset("created_configs"), names.asset("updated_configs")}

    @dg.multi_asset(
        name="__".join(source.path),
        outs={
            name: dg.AssetOut(
                key=names.asset(name),
                description=description,
                kinds={"pandas"},
                io_manager_key=names.crawl_records,
                dagster_type=dg.Any,
                is_required=False,
            )
            for name, description in RESULT_ASSETS.items()
        },
        deps=configs,
        internal_asset_deps={n: configs if n == CRAWL_RESULTS else {source} for n in RESULT_ASSETS},
        partitions_def=names.partitions,
        can_subset=True,
        required_resource_keys={names.plg},
    )
    def results(context: dg.AssetExecutionContext) -> Iterator[dg.Output[None]]:
        with errors_as_failures():
            yield from _outputs(context, names, plg_resource(context, names).records())

    return results


def are_current(context: dg.ScheduleEvaluationContext, names: Names, data_type: DataType) -> bool:
    """Whether nothing has been crawled since all three were materialised. False if in doubt."""
    try:
        records = RecordRows.configured(plg_resource(context, names).load_settings(), _TICK_TIMEOUT)
        as_of = _as_of(records.source.overview(records.choice(data_type)), datetime.now(UTC))
    except (SyncError, SettingError):
        return False
    shown = (
        last_materialisation(context.instance, names.asset(name), data_type.name)
        for name in RESULT_ASSETS
    )
    return all(last and last.metadata.get(_AS_OF) == dg.MetadataValue.text(as_of) for last in shown)


def _as_of(overview: Overview, now: datetime) -> str:
    """With the day in it, a chart shows within a day that crawling has stopped."""
    last = overview.last_run_at
    return f"{now:%Y-%m-%d}; the last crawl ended {last.isoformat()}" if last else "no crawl yet"


def _outputs(
    context: dg.AssetExecutionContext, names: Names, records: RecordRows
) -> Iterator[dg.Output[None]]:
    data_type, now = data_type_named(context.partition_key), datetime.now(UTC)
    overview = records.source.overview(records.choice(data_type))
    selected = [name for name in RESULT_ASSETS if names.asset(name) in context.selected_asset_keys]
    has_charts = selected != [CRAWL_RESULTS]
    charts = _charts_of_movers(records, overview, data_type, now) if has_charts else {}
    for name in selected:
        if name == CRAWL_RESULTS:
            details = _of_all(records, data_type)
        elif name == LATEST_RESULTS:
            details = _of_latest(records, overview, data_type, charts)
        else:
            details = _of_changes(records, overview, data_type, charts)
        yield dg.Output(None, name, {**details, _AS_OF: _as_of(overview, now)})


def _of_all(records: RecordRows, data_type: DataType) -> Metadata:
    count, newest = records.count_and_newest(data_type)
    preview = metadata.records(newest, Columns(View.ALL, [data_type]).kinds())
    return {"summary": count_of(count, "record"), **_counts(count), "preview": preview}


def _of_latest(
    records: RecordRows, overview: Overview, data_type: DataType, charts: Metadata
) -> Metadata:
    return {
        "summary": f"{count_of(overview.items, 'record')} of {count_of(overview.rows, 'row')}",
        **charts,
        "preview": _in_brief(records.rows(overview.newest_runs, data_type), data_type),
        **_counts(overview.items),
    }


def _of_changes(
    records: RecordRows, overview: Overview, data_type: DataType, charts: Metadata
) -> Metadata:
    return {
        "summary": f"{count_of(overview.changes_in_a_day, 'change')} in the last 24 hours",
        **charts,
        "preview": _in_brief(records.rows(overview.newest_changes, data_type), data_type),
        "changes_in_a_day": overview.changes_in_a_day,
    }


def _counts(count: int) -> Metadata:
    return {"dagster/partition_row_count": count, "rows": count}


def _in_brief(rows: Iterable[Row], data_type: DataType) -> dg.TableMetadataValue:
    """What was found comes first, since a page has room for only a few columns."""
    newest, last = [*islice(rows, _PREVIEW_ROWS)], (data_type.term_column, "crawled_at")
    hidden = set(Columns(View.ALL, [data_type]).kinds())
    if any(row.get(POSITION, 1) != 1 for row in newest):
        hidden.remove(POSITION)
    filled = {name for row in newest for name in row if row[name] is not None}
    shown = (filled | _SHOWN_IF_NULL) - hidden
    found = dict.fromkeys(name for row in newest for name in row if name in shown)
    header = ["row_id", *found, *last]
    return metadata.table(header, ([row.get(name) for name in header] for row in newest))


def _charts_of_movers(
    records: RecordRows, overview: Overview, data_type: DataType, now: datetime
) -> Metadata:
    charts: Metadata = {}
    for history in filter(None, map(records.source.history, overview.movers)):
        row_id = history.latest and row_id_of(history.latest, records.choice(data_type))
        for chart in charts_of(history, data_type, 1, now) if row_id is not None else ():
            charts[f"chart {len(charts) + 1}: row {row_id}"] = metadata.of_chart(chart)
    return charts
