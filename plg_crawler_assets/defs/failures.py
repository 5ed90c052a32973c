"""What is failing now: the asset `failing_crawls`, and the job `failures`."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import dagster as dg
from pydantic import Field

from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.io_managers import typed_frame
from plg_crawler_assets.defs.jobs import Answer, AnyType, OperatorJob
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import ConsoleResource, errors_as_failures, open_console
from plg_crawler_assets.defs.steps import Output, Step, step_asset
from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.failures import (
    FailingRow,
    FailureGroup,
    failing_rows,
    failure_groups,
    summarise_failures,
)

if TYPE_CHECKING:
    import pandas as pd

_LISTED_GROUPS = 100


class FailingRowsIOManager(dg.ConfigurableIOManager):
    """Reads the rows that are failing at that moment from the console's database."""

    console: ConsoleResource

    def handle_output(self, context: dg.OutputContext, obj: None) -> None:
        """The pull has stored them already."""

    def load_input(self, context: dg.InputContext) -> "pd.DataFrame":
        data_types = [data_type_named(key) for key in context.asset_partition_keys]
        with errors_as_failures(), self.console.open() as console:
            return typed_frame(FailingRow._fields, list(failing_rows(console, data_types)), {})


def failing_crawls_asset(names: Names) -> dg.AssetsDefinition:
    @step_asset(names, deps=[names.asset("crawl_errors")], io_manager_key=names.failing_rows)
    def failing_crawls(step: Step) -> Output:
        """Active rows whose crawl has failed and not recovered, however long ago it was pulled."""
        groups = failure_groups(step.console, [step.data_type])
        summary, details = summarise_failures(groups), _of_groups(groups)
        # The asset's page opens on whichever partition ran last.
        if others := _groups_of_other_types(step):
            elsewhere = _of_groups(others)
            summary = (
                f"Rows whose crawl is failing: {details['rows']:,} of {step.data_type}, and"
                f" {elsewhere['rows']:,} of the other types."
            )
            details["other_types"] = elsewhere["preview"]
        return step.output(summary, details)

    return failing_crawls


def _groups_of_other_types(step: Step) -> list[FailureGroup]:
    groups: list[FailureGroup] = []
    for data_type in step.names.data_types:
        if data_type != step.data_type:
            with contextlib.suppress(SyncError):  # which fails that type's own run
                groups += failure_groups(step.console, [data_type])
    return sorted(groups, key=lambda group: -group.rows)


class FailuresConfig(AnyType):
    mall_id: int | None = Field(None, description="Only the rows of this mall.")


def failures(context: dg.OpExecutionContext, names: Names, config: FailuresConfig) -> Answer:
    """Show which crawls are failing now, by data type, mall and reason."""
    with open_console(context, names) as console:
        groups = failure_groups(console, config.types(console), config.mall_id)
    return Answer(summarise_failures(groups), _of_groups(groups))


FAILURES_JOB = OperatorJob(failures, "list_failures", FailuresConfig)


def _of_groups(groups: Sequence[FailureGroup]) -> metadata.Metadata:
    header = ("data_type", "mall_id", "reason", "rows", "since", "example_row_ids")
    largest = ([getattr(group, name) for name in header] for group in groups[:_LISTED_GROUPS])
    counts = {"rows": sum(group.rows for group in groups), "groups": len(groups)}
    return {**counts, "preview": metadata.table(header, largest)}
