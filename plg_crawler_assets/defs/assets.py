"""The asset graph. Each asset is partitioned by data type.

wishlist tables ─┬─ pending_create ── created_configs
                 ├─ pending_update ── updated_configs
                 └─ failed_crawls ─── crawl_errors

The assets are made by functions, since their keys and resources depend on `key_prefix`.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.schema import column_types
from plg_crawler_assets.contract import fixed_columns
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import (
    PlgResource,
    errors_as_failures,
    failure,
    open_console,
    plg_resource,
)
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType, data_type_named
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import Skipped
from plg_crawler_assets.domain.models import SendOptions
from plg_crawler_assets.operations.sync import summarise_marks, summarise_pull, summarise_send
from plg_crawler_assets.reconcile.pull_failures import mark_rows, pull_failures
from plg_crawler_assets.reconcile.send_configs import find_pending, send_pending

PARTITIONS = dg.StaticPartitionsDefinition([data_type.name for data_type in DATA_TYPES])

Outputs = Iterator[dg.Output[None]]  # one, or none if the step is skipped
AssetDecorator = Callable[[Callable[[dg.AssetExecutionContext], Outputs]], dg.AssetsDefinition]


def create_assets(names: Names) -> list[dg.AssetsDefinition]:
    @_set_asset(names)
    def pending_create(context: dg.AssetExecutionContext) -> Outputs:
        """Rows that need a config. Storing the set changes no row and sends nothing."""
        with _open_step(context, names) as step:
            stored = find_pending(step.console, step.data_type, Operation.CREATE)
            details = metadata.of_set(stored, step.data_type, Operation.CREATE)
            yield step.output(f"{stored.size:,} to create", details)

    @_result_asset(names, after=pending_create)
    def created_configs(context: dg.AssetExecutionContext) -> Outputs:
        """Sends the stored creates to PLG, and writes each config's id to its row."""
        with _open_step(context, names) as step:
            plg = step.plg.client()
            sent = send_pending(step.console, plg, step.data_type, Operation.CREATE, SendOptions())
            details = metadata.of_send(sent, step.data_type)
            yield step.output(summarise_send(sent, Operation.CREATE), details, sent.problem)

    return [pending_create, created_configs]


def update_assets(names: Names) -> list[dg.AssetsDefinition]:
    @_set_asset(names)
    def pending_update(context: dg.AssetExecutionContext) -> Outputs:
        """Rows whose config is out of date. Storing the set changes no row or config."""
        with _open_step(context, names) as step:
            stored = find_pending(step.console, step.data_type, Operation.UPDATE)
            details = metadata.of_set(stored, step.data_type, Operation.UPDATE)
            yield step.output(f"{stored.size:,} to update", details)

    @_result_asset(names, after=pending_update)
    def updated_configs(context: dg.AssetExecutionContext) -> Outputs:
        """Sends the stored updates to PLG, and pauses the configs of deleted rows."""
        with _open_step(context, names) as step:
            plg = step.plg.client()
            sent = send_pending(step.console, plg, step.data_type, Operation.UPDATE, SendOptions())
            details = metadata.of_send(sent, step.data_type)
            yield step.output(summarise_send(sent, Operation.UPDATE), details, sent.problem)

    return [pending_update, updated_configs]


def failure_assets(names: Names) -> list[dg.AssetsDefinition]:
    @_set_asset(names)
    def failed_crawls(context: dg.AssetExecutionContext) -> Outputs:
        """Failures pulled from PLG and not yet applied. Pulling changes no row."""
        with _open_step(context, names) as step:
            pulled = pull_failures(step.console, step.plg.client(), step.data_type)
            details = metadata.of_pull(pulled, step.data_type)
            yield step.output(summarise_pull(pulled), details, pulled.problem)

    @_result_asset(names, after=failed_crawls)
    def crawl_errors(context: dg.AssetExecutionContext) -> Outputs:
        """Sets crawl_status to Error on the rows of the stored failures."""
        with _open_step(context, names) as step:
            marked = mark_rows(step.console, step.data_type)
            yield step.output(summarise_marks(marked), metadata.of_marks(marked, step.data_type))

    return [failed_crawls, crawl_errors]


def crawl_results_asset(names: Names) -> dg.AssetsDefinition:
    """The bundled crawler's records. They stay in the crawler, and are read from there."""

    @dg.asset(
        key_prefix=names.prefix or None,
        deps=[names.asset("created_configs"), names.asset("updated_configs")],
        group_name=names.group,
        kinds={"pandas"},
        partitions_def=PARTITIONS,
        required_resource_keys={names.plg},
        io_manager_key=names.crawl_records,
        dagster_type=dg.Any,
    )
    def crawl_results(context: dg.AssetExecutionContext) -> dg.Output[None]:
        """What the crawls found: every price, review and rank, with its row and time."""
        data_type = data_type_named(context.partition_key)
        with errors_as_failures():
            count, newest = plg_resource(context, names).records().count_and_newest(data_type)
        context.log.info(f"{data_type}: {count:,} records")
        details = metadata.of_records(count, fixed_columns([data_type]), newest)
        return dg.Output(None, metadata=details)

    return crawl_results


def source_assets(names: Names) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            names.asset(data_type.table),
            description=f"The console's wishlist of {data_type} targets. Its application edits it.",
            group_name=names.group,
            kinds={"sql"},
            partitions_def=dg.StaticPartitionsDefinition([data_type.name]),
            metadata={
                "dagster/table_name": data_type.table,
                "dagster/column_schema": dg.TableSchema.from_name_type_dict(
                    column_types(data_type)
                ),
            },
        )
        for data_type in DATA_TYPES
    ]


def _set_asset(names: Names) -> AssetDecorator:
    """Declares an asset that stores a set of rows, which users' assets load as a DataFrame."""
    return dg.asset(
        key_prefix=names.prefix or None,
        deps=[_source_dependency(names, data_type) for data_type in DATA_TYPES],
        group_name=names.group,
        partitions_def=PARTITIONS,
        required_resource_keys={names.console, names.plg},
        io_manager_key=names.stored_sets,
        dagster_type=dg.Any,
        output_required=False,
    )


def _result_asset(names: Names, after: dg.AssetsDefinition) -> AssetDecorator:
    """Declares an asset that works through a stored set."""
    return dg.asset(
        key_prefix=names.prefix or None,
        deps=[after],  # not an input, which would load the whole set
        group_name=names.group,
        partitions_def=PARTITIONS,
        required_resource_keys={names.console, names.plg},
        dagster_type=cast(dg.DagsterType, dg.Nothing),
        output_required=False,
    )


def _source_dependency(names: Names, source: DataType) -> dg.AssetDep:
    readers = [each.name for each in DATA_TYPES if source in (each, each.parent)]
    mapping = dg.StaticPartitionMapping({source.name: readers})
    return dg.AssetDep(names.asset(source.table), partition_mapping=mapping)


@dataclass(frozen=True)
class _Step:
    """What an asset works with, for one partition."""

    context: dg.AssetExecutionContext
    console: Console
    plg: PlgResource
    data_type: DataType

    def output(
        self, summary: str, details: metadata.Metadata, problem: str | None = None
    ) -> dg.Output[None]:
        """Logs the summary. A problem fails the step, with the same metadata."""
        self.context.log.info(f"{self.data_type}: {summary}")
        if problem:
            raise failure(problem, details)
        return dg.Output(None, metadata=details)


@contextlib.contextmanager
def _open_step(context: dg.AssetExecutionContext, names: Names) -> Iterator[_Step]:
    """If the type is paused, or another pass holds its lease, the step ends with no output."""
    data_type = data_type_named(context.partition_key)
    try:
        with open_console(context, names) as console:
            yield _Step(context, console, plg_resource(context, names), data_type)
    except Skipped as reason:
        context.log.info(f"{data_type}: skipped, since {reason}")
