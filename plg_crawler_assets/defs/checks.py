"""The asset `sync_health`, which carries a check for each rule and data type.

Dagster blanks an asset's checks whenever the asset is materialised again. On any other asset,
a failing check would vanish with the next sync, or would have to be run with every one.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.defs import metadata, notices
from plg_crawler_assets.defs.names import HEALTH, STAGES, Names
from plg_crawler_assets.defs.resources import failure, open_console
from plg_crawler_assets.defs.result_checks import evaluate_results, result_check_specs
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.health import CHECKS, Check, Examination

_SHORTEST_GAP = timedelta(minutes=5)  # a run that waits in the queue is not yet late


def check_keys(names: Names, data_type: DataType) -> dict[dg.AssetCheckKey, Check]:
    return {
        dg.AssetCheckKey(names.asset(HEALTH), f"{data_type}_{check.name}"): check
        for check in CHECKS
        if data_type in check.data_types
    }


def evaluate(
    names: Names,
    console: Console,
    data_type: DataType,
    wanted: Callable[[dg.AssetCheckKey, Check], bool],
) -> Iterator[dg.AssetCheckEvaluation]:
    examination = None
    for key, check in check_keys(names, data_type).items():
        if not wanted(key, check):
            continue
        examination = examination or Examination(console, data_type)
        finding = check.run(examination)
        # Dagster plots a series of one type.
        figure = float(finding.figure) if check.unit in ("seconds", "share") else finding.figure
        details: metadata.Metadata = {check.unit: round(figure, 4)}
        if finding.examples:
            details["examples"] = metadata.table(Example._fields, finding.examples)
        yield dg.AssetCheckEvaluation(
            key.asset_key,
            key.name,
            passed=finding.problem is None,
            metadata=details,
            severity=dg.AssetCheckSeverity["WARN" if check.warns_only else "ERROR"],
            description=finding.problem,
        )


def health_asset(names: Names, between_runs: timedelta, with_results: bool) -> dg.AssetsDefinition:
    gap = max(between_runs, _SHORTEST_GAP)
    key = names.asset(HEALTH)
    spec = dg.AssetSpec(
        key,
        description="The checks of every data type. Materialising it runs them.",
        deps=[names.asset(stage.result_asset) for stage in STAGES.values()],
        freshness_policy=dg.FreshnessPolicy.time_window(fail_window=3 * gap, warn_window=2 * gap),
        skippable=True,
    )

    @dg.multi_asset(
        name=names.of(HEALTH),
        specs=[spec],
        check_specs=[
            *_check_specs(names),
            *(result_check_specs(names) if with_results else ()),
        ],
        can_subset=True,
        required_resource_keys={names.console, *[names.plg] * with_results},
    )
    def sync_health(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with open_console(context, names) as console:
            found, problems = _evaluate_selected(context, names, console)
            found += evaluate_results(context, names, console)
            if key in context.selected_asset_keys and not problems:
                details = notices.pause_notes(console) | _summary(found)
                yield dg.MaterializeResult(asset_key=key, metadata=details)
        yield from found  # an AssetCheckResult would store one more event for each, as an output
        if problems:
            raise failure(" ".join(dict.fromkeys(problems)))

    return sync_health


def _check_specs(names: Names) -> Iterator[dg.AssetCheckSpec]:
    descriptions = {
        key: check.description
        for data_type in names.data_types
        for key, check in check_keys(names, data_type).items()
    }
    for key, description in (descriptions | notices.descriptions(names)).items():
        yield dg.AssetCheckSpec(key.name, asset=key.asset_key, description=description)


def _summary(found: list[dg.AssetCheckEvaluation]) -> metadata.Metadata:
    """The Checks tab lists them by name, so a failing one may be far down."""
    failing = [(each.check_name, each.description) for each in found if not each.passed]
    listed = {"failing": metadata.table(("check", "problem"), failing)} if failing else {}
    return {"failing_checks": len(failing), **listed}


def _evaluate_selected(
    context: dg.AssetExecutionContext, names: Names, console: Console
) -> tuple[list[dg.AssetCheckEvaluation], list[str]]:
    """A table that cannot be read costs only its own type's checks."""
    selected, problems = context.selected_asset_check_keys, []
    found: list[dg.AssetCheckEvaluation] = []
    for data_type in names.data_types:
        try:
            found += evaluate(names, console, data_type, lambda key, _: key in selected)
            if notices.refusals_key(names, data_type) in selected:
                found.append(notices.refusals(names, console, data_type))
        except SyncError as error:
            problems.append(str(error))
    # It reads only the ledger, which a check that ran has read too.
    if notices.pause_key(names) in selected and (found or not problems):
        found.append(notices.pause(names, console))
    return found, problems
