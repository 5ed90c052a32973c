"""Putting the assets, jobs, schedules, sensors and resources together."""

from collections.abc import Mapping, Sequence

import dagster as dg

from plg_crawler_assets.defs.acting import ACTING
from plg_crawler_assets.defs.alerts import alerts_sensor
from plg_crawler_assets.defs.assets import line_assets, source_assets
from plg_crawler_assets.defs.cadence import Cadence
from plg_crawler_assets.defs.checks import health_asset, health_job, health_schedule
from plg_crawler_assets.defs.crawl_results import CRAWL_RESULTS, crawl_results
from plg_crawler_assets.defs.executors import chosen_executor
from plg_crawler_assets.defs.frames import StoredSetIOManager
from plg_crawler_assets.defs.lines import LINES
from plg_crawler_assets.defs.looking import LOOKING
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.neighbours import require_own_references
from plg_crawler_assets.defs.operator_jobs import operator_job
from plg_crawler_assets.defs.pruning import with_pruning
from plg_crawler_assets.defs.resources import (
    ConsoleResource,
    PlgResource,
    load_settings,
    sharing_settings,
)
from plg_crawler_assets.defs.schedules import line_job, line_schedule
from plg_crawler_assets.defs.sensors import new_rows_sensor, source_tables_sensor
from plg_crawler_assets.domain.enums import Operation


def build_definitions(
    *,
    key_prefix: str | Sequence[str] = (),
    console: ConsoleResource | None = None,
    plg: PlgResource | None = None,
    cadence: Mapping[str, str] | None = None,
) -> dg.Definitions:
    """Everything for one console, to merge with other definitions.

    `key_prefix` goes before every asset key, and before the name of everything else. `cadence`
    maps a job's unprefixed name to a cron line. What is left out comes from the environment.
    The result sets no executor or default resource, so it changes nothing of yours.
    """
    names = Names.under(key_prefix)
    console, plg = sharing_settings(
        console or ConsoleResource.from_environment(), plg or PlgResource.from_environment()
    )
    require_own_references(names, console, plg)
    timing = Cadence.from_settings(load_settings(console.settings), cadence or {})
    resources = {
        names.console: console,
        names.plg: plg,
        names.stored_sets: StoredSetIOManager(console=console),
    }
    whole = dg.Definitions.merge(
        dg.Definitions(resources=resources),
        _syncing(names, plg, timing),
        _operating(names, timing),
    )
    return with_pruning(whole, names, timing)


def standalone_definitions() -> dg.Definitions:
    """For a code location of our own, where the lineage page's runs take our executor too."""
    return dg.Definitions.merge(build_definitions(), dg.Definitions(executor=chosen_executor()))


def _syncing(names: Names, plg: PlgResource, cadence: Cadence) -> dg.Definitions:
    jobs = {
        operation: line_job(names, line, chosen_executor()) for operation, line in LINES.items()
    }
    results = dg.Definitions()
    if cadence.pulls_successes:
        results, also = crawl_results(names, plg), names.asset(CRAWL_RESULTS)
        # With the pull, which spares it a run of its own.
        jobs[Operation.PULL] = line_job(names, LINES[Operation.PULL], chosen_executor(), also)
    syncing = dg.Definitions(
        assets=[
            *source_assets(names),
            *(asset for line in LINES.values() for asset in line_assets(names, line)),
        ],
        jobs=list(jobs.values()),
        schedules=[line_schedule(names, LINES[each], jobs[each], cadence) for each in jobs],
        sensors=[new_rows_sensor(names, jobs[Operation.CREATE], cadence)],
    )
    return dg.Definitions.merge(syncing, results)


def _operating(names: Names, cadence: Cadence) -> dg.Definitions:
    checks = health_job(names, chosen_executor())
    return dg.Definitions(
        assets=[health_asset(names)],
        jobs=[
            checks,
            *(operator_job(names, work, chosen_executor()) for work in (*LOOKING, *ACTING)),
        ],
        schedules=[health_schedule(names, checks, cadence)],
        sensors=[source_tables_sensor(names, checks, cadence), alerts_sensor(names, cadence)],
    )
