"""Loading our assets as pandas DataFrames, for the assets downstream of them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.pending import stored_members
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.defs.metadata import Shown, column_names, member_cells
from plg_crawler_assets.defs.names import CRAWL_RESULTS, LATEST_RESULTS, RESULT_CHANGES, STAGES
from plg_crawler_assets.defs.resources import ConsoleResource, PlgResource, errors_as_failures
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.operations.columns import View

if TYPE_CHECKING:
    import pandas as pd

_VIEWS = {CRAWL_RESULTS: View.ALL, LATEST_RESULTS: View.LATEST, RESULT_CHANGES: View.CHANGES}
_OPERATIONS = {stage.set_asset: operation for operation, stage in STAGES.items()}
# Left to itself, pandas makes floats of integers that stand beside a NULL, and rounds big ids.
_DTYPES = {
    **dict.fromkeys(
        ("row_id", "config_id", "mall_id", "schedule_id", "schedule_priority", "retries"), "Int64"
    ),
    "active": "boolean",
    **dict.fromkeys(("failed_at", "since", "next_retry_at"), "datetime64[us, UTC]"),
}
_TEXT = "string[python]"  # Arrow's strings refuse the invalid UTF-8 that SQLite can hold


class StoredSetIOManager(dg.ConfigurableIOManager):
    """Reads a pending or failed set from the console's database, with its rows' present values."""

    console: ConsoleResource

    def handle_output(self, context: dg.OutputContext, obj: None) -> None:
        """The step has stored the set already."""

    def load_input(self, context: dg.InputContext) -> "pd.DataFrame":
        import pandas as pd  # here, or every run would pay for the import

        operation = _OPERATIONS[context.asset_key.path[-1]]
        data_types = [data_type_named(key) for key in context.asset_partition_keys]
        with errors_as_failures(), self.console.open() as console:
            require_ready(console, data_types)
            frames = [_frame(console, data_type, operation) for data_type in data_types]
        return pd.concat(frames, ignore_index=True)


def _frame(console: Console, data_type: DataType, operation: Operation) -> "pd.DataFrame":
    names = ["data_type", *column_names(Shown(data_type, console.map), operation)]
    rows = [
        (data_type.name, *member_cells(member, data_type, operation))
        for member in stored_members(console, data_type, operation)
    ]
    return typed_frame(names, rows, console.map.headings(data_type))


def typed_frame(
    names: Sequence[str], rows: Sequence[Sequence[object]], headings: Mapping[str, str]
) -> "pd.DataFrame":
    """`headings` are the console's names for those of the columns that hold a row's values."""
    import pandas as pd

    untyped = pd.DataFrame(rows, columns=list(names), dtype=object)
    keys = {heading: key for key, heading in headings.items()}
    return untyped.astype({name: _DTYPES.get(keys.get(name, name), _TEXT) for name in names})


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
            return record_frame(self.plg.records(), data_types, _VIEWS[context.asset_key.path[-1]])
