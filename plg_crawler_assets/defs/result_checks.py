"""The checks of the bundled crawler's results, which `sync_health` carries beside its own."""

from collections.abc import Iterator

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.names import HEALTH, Names
from plg_crawler_assets.defs.resources import plg_resource
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.result_checks import RESULT_CHECKS, ResultCheck, Suspect
from plg_crawler_assets.plg_api.records import ServedRecords

# The other checks need no PLG, and share this step.
_TIMEOUT_SECONDS = 20


def result_check_specs(names: Names) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(check.name, asset=names.asset(HEALTH), description=check.description)
        for check in RESULT_CHECKS
    ]


def evaluate_results(
    context: dg.AssetExecutionContext, names: Names, console: Console
) -> Iterator[dg.AssetCheckEvaluation]:
    """Those that the run selects. One that cannot ask the crawler fails, with the cause."""
    for check in RESULT_CHECKS:
        if (
            dg.AssetCheckKey(names.asset(HEALTH), check.name)
            not in context.selected_asset_check_keys
        ):
            continue
        try:
            crawler = ServedRecords(plg_resource(context, names).client(), _TIMEOUT_SECONDS)
            problem, count, examples = check.run(console, crawler)
        except SyncError as error:
            # The cause may quote a reply, so it stays out of the description, which is Markdown.
            yield _evaluation(names, check, "it could not be checked", {"cause": str(error)})
            continue
        listed = {"examples": metadata.table(Suspect._fields, examples)} if examples else {}
        yield _evaluation(names, check, problem, {check.unit: count, **listed})


def _evaluation(
    names: Names, check: ResultCheck, problem: str | None, details: metadata.Metadata
) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(
        names.asset(HEALTH),
        check.name,
        passed=problem is None,
        metadata=details,
        severity=dg.AssetCheckSeverity["WARN" if check.warns_only else "ERROR"],
        description=problem,
    )
