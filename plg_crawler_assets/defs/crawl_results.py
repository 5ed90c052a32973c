"""The asset `crawl_results`: the bundled crawler's records, which stay in the crawler."""

from typing import TYPE_CHECKING

import dagster as dg

from plg_crawler_assets.defs.assets import PARTITIONS
from plg_crawler_assets.defs.lines import LINES
from plg_crawler_assets.defs.metadata import of_records
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import PlgResource
from plg_crawler_assets.defs.steps import errors_as_failures
from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.operations.records import fixed_columns

if TYPE_CHECKING:
    import pandas as pd

CRAWL_RESULTS = "crawl_results"


class RecordsIOManager(dg.ConfigurableIOManager):
    """Reads this console's records from the crawler, all that it holds at that moment."""

    plg: PlgResource

    def handle_output(self, context: dg.OutputContext, obj: None) -> None:
        """The crawler has stored them already."""

    def load_input(self, context: dg.InputContext) -> "pd.DataFrame":
        # Here, or every run would pay for importing pandas.
        from plg_crawler_assets.results import record_frame

        data_types = [data_type_named(key) for key in context.asset_partition_keys]
        with errors_as_failures():
            return record_frame(self.plg.records(), data_types)


def crawl_results(names: Names, plg: PlgResource) -> dg.Definitions:
    """The asset, and the I/O manager that loads it."""
    io_manager = names.of("crawl_records")

    @dg.asset(
        key=names.asset(CRAWL_RESULTS),
        description="What the crawls found: every price, review and rank, with its row and time.",
        deps=[names.asset(LINES[each].act_asset) for each in (Operation.CREATE, Operation.UPDATE)],
        group_name=names.group,
        kinds={"pandas"},
        partitions_def=PARTITIONS,
        required_resource_keys={names.plg},
        io_manager_key=io_manager,
        dagster_type=dg.Any,
    )
    def asset(context: dg.AssetExecutionContext) -> dg.Output[None]:
        data_type = data_type_named(context.partition_key)
        with errors_as_failures():
            records = getattr(context.resources, names.plg).records()
            count, newest = records.count_and_newest(data_type)
        context.log.info(f"{data_type}: {count:,} records")
        return dg.Output(None, metadata=of_records(count, fixed_columns([data_type]), newest))

    return dg.Definitions(assets=[asset], resources={io_manager: RecordsIOManager(plg=plg)})
