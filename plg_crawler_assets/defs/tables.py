"""The console's tables as source assets: declaring them, and reporting what they hold."""

from collections.abc import Mapping, Sequence

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.reports import SourceSummary, newest_rows
from plg_crawler_assets.console_db.schema import column_types
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.domain.data_types import DataType

DATA_VERSION = "dagster/data_version"


def table_assets(
    names: Names, upstream: Mapping[DataType, Sequence[dg.AssetKey]]
) -> list[dg.AssetSpec]:
    """Less those that a team's own asset stands in for."""
    return [
        dg.AssetSpec(
            names.table(data_type),
            description=f"The console's wishlist of {data_type} targets. Its application edits it.",
            deps=[
                dg.AssetDep(key, partition_mapping=dg.AllPartitionMapping())
                for key in upstream.get(data_type, ())
            ],
            kinds={"sql"},
            partitions_def=dg.StaticPartitionsDefinition([data_type.name]),
            metadata={
                "dagster/table_name": names.console_map.table(data_type),
                "dagster/column_schema": dg.TableSchema.from_name_type_dict(
                    column_types(data_type, names.console_map)
                ),
            },
        )
        for data_type in names.data_types
        if not names.is_replaced(data_type)
    ]


def table_reports(
    names: Names, console: Console, data_type: DataType, summary: SourceSummary
) -> list[dg.AssetMaterialization]:
    """One, or none if the asset is a team's own. An asset's page would not show an observation."""
    if names.is_replaced(data_type):
        return []
    details = metadata.of_source(
        summary, list(column_types(data_type, console.map)), newest_rows(console, data_type)
    )
    # A change of status leaves the version, so Dagster does not call the sets out of date.
    tags = {DATA_VERSION: summary.version}
    key = names.table(data_type)
    return [dg.AssetMaterialization(key, metadata=details, partition=data_type.name, tags=tags)]
