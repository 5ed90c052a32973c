"""The frame of an asset that works on one data type: declaring it, and running its function.

The function takes a `Step`, and a `config` if it names one, and returns `step.output(...)`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import dagster as dg
import tenacity

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.defs.metadata import Metadata, Shown
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import PlgResource, failure, open_console, plg_resource
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.errors import Busy, Skipped

Output = dg.Output[None]
Body = Callable[..., Output | dg.MaterializeResult[None]]
Decorator = Callable[[Body], dg.AssetsDefinition]

NOT_RUN = "not_run"  # the metadata of a step that a backfill could not run

_GUARD_FLAG = "--allow-mass-change"


@dataclass(frozen=True)
class Step:
    """What an asset works with, for one partition."""

    context: dg.AssetExecutionContext
    names: Names
    console: Console
    plg: PlgResource
    data_type: DataType

    @property
    def shown(self) -> Shown:
        return Shown(self.data_type, self.console.map)

    def output(self, summary: str, details: Metadata, problem: str | None = None) -> Output:
        """Logs the summary. A problem fails the step, with the same metadata."""
        # A schedule's runs are many, and the summary is in the metadata too.
        if problem or "dagster/schedule_name" not in self.context.run.tags:
            self.context.log.info(f"{self.data_type}: {summary}")
        if problem:
            raise failure(f"{problem}{self._way_past_the_guard(problem)}", details)
        return dg.Output(None, metadata={"summary": summary, **details})

    def _way_past_the_guard(self, problem: str) -> str:
        config = self.context.op_execution_context.op_config
        if _GUARD_FLAG not in problem or "allow_mass_change" not in config:
            return ""
        return (
            f" From here: on the page of {self.context.asset_key.to_user_string()}, choose Open"
            f" launchpad beside Materialize, pick the partition {self.data_type}, and launch with"
            f" ops: {{{self.context.op_def.name}: {{config: {{allow_mass_change: true}}}}}}."
            " That holds for the one run."
        )


def step_asset(names: Names, **options: Any) -> Decorator:
    """Declares an asset with a partition for each data type. `options` are `dg.asset`'s."""

    def declare(function: Body) -> dg.AssetsDefinition:
        config_type = function.__annotations__.get("config")

        def compute(
            context: dg.AssetExecutionContext,
            config: config_type or dg.Config,  # type: ignore[valid-type]
        ) -> Iterator[Output | dg.MaterializeResult[None]]:
            data_type = data_type_named(context.partition_key)
            in_backfill = "dagster/backfill" in context.run.tags
            try:
                with open_console(context, names) as console:
                    step = Step(context, names, console, plg_resource(context, names), data_type)
                    work = partial(function, step, *([config] if config_type else []))
                    yield _in_its_turn(step, work) if in_backfill else work()
            except Skipped as reason:
                context.log.info(f"{data_type}: skipped, since {reason}")
                # Dagster fails a backfill in which any partition was not materialised.
                if in_backfill:
                    yield dg.Output(None, metadata={NOT_RUN: f"Skipped, since {reason}"})

        stores_nothing = "io_manager_key" not in options
        decorator: Callable[..., dg.AssetsDefinition] = dg.asset(
            name=function.__name__,
            description=function.__doc__,
            key_prefix=names.prefix or None,
            partitions_def=names.partitions,
            required_resource_keys={names.console, names.plg},
            dagster_type=cast(dg.DagsterType, dg.Nothing if stores_nothing else dg.Any),
            output_required=False,
            **options,
        )
        return decorator(compute)

    return declare


def _in_its_turn(step: Step, work: Body) -> Output | dg.MaterializeResult[None]:
    """Waits for a held lease, since a backfill shows a partition as done even if it was skipped."""
    minutes = step.console.settings.plg_stuck_minutes

    def say_why(tries: tenacity.RetryCallState) -> None:
        if tries.attempt_number == 1 and tries.outcome:
            waiting = f"waiting for up to {minutes:g} minutes, since {tries.outcome.exception()}"
            step.context.log.info(f"{step.data_type}: {waiting}")

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Busy),
        wait=tenacity.wait_exponential(multiplier=0.05, max=5),
        stop=tenacity.stop_after_delay(60 * minutes),
        before_sleep=say_why,
        reraise=True,
    )
    return retrying(work)


def set_asset(names: Names) -> Decorator:
    """Declares an asset that stores a set of rows, which users' assets load as a DataFrame."""
    deps = [_on_table(names, data_type) for data_type in names.data_types]
    return step_asset(names, deps=deps, io_manager_key=names.stored_sets)


def result_asset(names: Names, after: dg.AssetsDefinition) -> Decorator:
    """Declares an asset that works through a stored set."""
    return step_asset(names, deps=[after])  # not an input, which would load the whole set


def _on_table(names: Names, source: DataType) -> dg.AssetDep:
    if names.is_replaced(source):  # by an asset whose partitions we cannot know
        return dg.AssetDep(names.table(source), partition_mapping=dg.AllPartitionMapping())
    readers = [each.name for each in names.data_types if source in (each, each.parent)]
    mapping = dg.StaticPartitionMapping({source.name: readers})
    return dg.AssetDep(names.table(source), partition_mapping=mapping)
