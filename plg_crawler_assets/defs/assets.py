"""The four source tables and the six assets after them, all partitioned by data type."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from plg_crawler_assets.console_db.schema import column_types
from plg_crawler_assets.defs import steps
from plg_crawler_assets.defs.lines import Line
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType, data_type_named
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import Skipped

PARTITIONS = dg.StaticPartitionsDefinition([data_type.name for data_type in DATA_TYPES])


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


def line_assets(names: Names, line: Line) -> list[dg.AssetsDefinition]:
    pulls = line.operation is Operation.PULL
    the_set = _asset(
        names,
        line.operation,
        steps.pull if pulls else steps.find,
        key=names.asset(line.set_asset),
        description=line.set_description,
        deps=[_source_dependency(names, data_type) for data_type in DATA_TYPES],
        io_manager_key=names.stored_sets,
        dagster_type=dg.Any,
    )
    the_act = _asset(
        names,
        line.operation,
        steps.mark if pulls else steps.send,
        key=names.asset(line.act_asset),
        description=line.act_description,
        deps=[the_set],  # not an input, which would load the whole set
        dagster_type=dg.Nothing,
    )
    return [the_set, the_act]


def _source_dependency(names: Names, source: DataType) -> dg.AssetDep:
    readers = [each.name for each in DATA_TYPES if source in (each, each.parent)]
    mapping = dg.StaticPartitionMapping({source.name: readers})
    return dg.AssetDep(names.asset(source.table), partition_mapping=mapping)


def _asset(
    names: Names, operation: Operation, work: Callable[[steps.Step], steps.Done], **options: Any
) -> dg.AssetsDefinition:
    def body(context: dg.AssetExecutionContext) -> Iterator[dg.Output[Any]]:
        data_type = data_type_named(context.partition_key)
        plg = getattr(context.resources, names.plg)
        try:
            with steps.open_console(context, names) as console:
                done = work(steps.Step(console, plg, data_type, operation))
        except Skipped as reason:
            context.log.info(f"{data_type}: skipped, since {reason}")
            return
        context.log.info(f"{data_type}: {done.summary}")
        if done.problem:
            raise steps.failure(done.problem, done.metadata)
        yield dg.Output(None, metadata=done.metadata)

    asset: dg.AssetsDefinition = dg.asset(
        group_name=names.group,
        partitions_def=PARTITIONS,
        required_resource_keys={names.console, names.plg},
        output_required=False,
        **options,
    )(body)
    return asset
