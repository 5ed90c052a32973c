"""The assets of what the bundled crawler found. It stays there, and is read from there.

crawl_results ─┬─ latest_results
               └─ result_changes

The three share one step of the job that pulls, so the two views cost no run and no step.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice

import dagster as dg

from plg_crawler_assets.contract_views import Overview
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.metadata import Metadata
from plg_crawler_assets.defs.names import CRAWL_RESULTS, LATEST_RESULTS, RESULT_CHANGES, Names
from plg_crawler_assets.defs.resources import errors_as_failures, plg_resource
from plg_crawler_assets.defs.run_status import last_materialisation
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.operations.charts import charts_of
from plg_crawler_assets.operations.columns import Columns, View
from plg_crawler_assets.operations.records import RecordRows, Row, row_id_of

RESULT_ASSETS = {
    CRAWL_RESULTS: "What the crawls found: every price, review and rank, with its row and time.",
    LATEST_RESULTS: "Each row's last good crawl, with charts of the rows that moved most.",
    RESULT_CHANGES: "Each field that differs from the crawl before, with the same charts.",
}
_PREVIEW_ROWS = 20
_AS_OF = "as_of"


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


def _outputs(
    context: dg.AssetExecutionContext, names: Names, records: RecordRows
) -> Iterator[dg.Output[None]]:
    data_type, now = data_type_named(context.partition_key), datetime.now(UTC)
    overview = records.source.overview(records.choice(data_type))
    # With the day in it, a chart shows within a day that crawling has stopped.
    as_of = f"{now:%Y-%m-%d}, last crawl {metadata.as_text(overview.last_run_at) or 'never'}"
    if names.asset(CRAWL_RESULTS) in context.selected_asset_keys:
        count, newest = records.count_and_newest(data_type)
        details = _counted(count, f"{count:,} records", _preview(View.ALL, data_type, newest))
        # While the version stays, Dagster does not call the views out of date.
        yield dg.Output(None, CRAWL_RESULTS, details, dg.DataVersion(as_of))
    due = [
        name for name in (LATEST_RESULTS, RESULT_CHANGES) if _is_due(context, names, name, as_of)
    ]
    charts = _charts_of_movers(records, overview, data_type, now) if due else {}
    for name in due:
        details = _details(name, records, overview, data_type)
        yield dg.Output(None, name, {**details, **charts, _AS_OF: as_of})


def _is_due(context: dg.AssetExecutionContext, names: Names, name: str, as_of: str) -> bool:
    """A schedule's run leaves a view alone that would say the same again."""
    if (key := names.asset(name)) not in context.selected_asset_keys:
        return False
    if "dagster/schedule_name" not in context.run.tags:
        return True
    last = last_materialisation(context.instance, key, context.partition_key)
    return last is None or last.metadata.get(_AS_OF) != dg.MetadataValue.text(as_of)


def _details(name: str, records: RecordRows, overview: Overview, data_type: DataType) -> Metadata:
    if name == LATEST_RESULTS:
        preview = _preview(View.LATEST, data_type, records.rows(overview.newest_runs, data_type))
        summary = f"{overview.items:,} records of {overview.rows:,} rows"
        return _counted(overview.items, summary, preview)
    newest = records.rows(overview.newest_changes, data_type)
    return {
        "summary": f"{overview.changes_in_a_day:,} changes in the last 24 hours",
        "changes_in_a_day": overview.changes_in_a_day,
        "preview": _preview(View.CHANGES, data_type, newest),
    }


def _counted(count: int, summary: str, preview: dg.TableMetadataValue) -> Metadata:
    counts: Metadata = {"dagster/partition_row_count": count, "rows": count}
    return {"summary": summary, **counts, "preview": preview}


def _preview(view: View, data_type: DataType, rows: Iterable[Row]) -> dg.TableMetadataValue:
    return metadata.records([*islice(rows, _PREVIEW_ROWS)], Columns(view, [data_type]).kinds())


def _charts_of_movers(
    records: RecordRows, overview: Overview, data_type: DataType, now: datetime
) -> Metadata:
    charts: Metadata = {}
    for history in filter(None, map(records.source.history, overview.movers)):
        row_id = history.latest and row_id_of(history.latest, records.choice(data_type))
        for chart in charts_of(history, data_type, 1, now) if row_id is not None else ():
            charts[f"chart {len(charts) + 1}: row {row_id}"] = metadata.of_chart(chart)
    return charts
