"""Putting the assets, jobs, schedules, sensors and resources together."""

import dagster as dg

from plg_crawler_assets.defs.assets import line_assets, source_assets
from plg_crawler_assets.defs.cadence import Cadence
from plg_crawler_assets.defs.crawl_results import CRAWL_RESULTS, crawl_results
from plg_crawler_assets.defs.frames import StoredSetIOManager
from plg_crawler_assets.defs.lines import LINES
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import ConsoleResource, PlgResource
from plg_crawler_assets.defs.schedules import line_job, line_schedule
from plg_crawler_assets.defs.sensors import new_rows_sensor, source_tables_sensor
from plg_crawler_assets.domain.reasons import Operation


def build_definitions() -> dg.Definitions:
    """Everything for the console and the PLG that the environment names."""
    names, cadence = Names(), Cadence.from_settings()
    console, plg = ConsoleResource.from_environment(), PlgResource.from_environment()
    jobs = {operation: line_job(names, line) for operation, line in LINES.items()}
    results = dg.Definitions()
    if cadence.pulls_successes:
        results = crawl_results(names, plg)
        # With the pull, which spares it a run of its own.
        jobs[Operation.PULL] = line_job(names, LINES[Operation.PULL], names.asset(CRAWL_RESULTS))
    syncing = dg.Definitions(
        assets=[
            *source_assets(names),
            *(asset for line in LINES.values() for asset in line_assets(names, line)),
        ],
        jobs=list(jobs.values()),
        schedules=[line_schedule(names, LINES[each], jobs[each], cadence) for each in jobs],
        sensors=[
            new_rows_sensor(names, jobs[Operation.CREATE], cadence),
            source_tables_sensor(names, cadence),
        ],
        resources={
            names.console: console,
            names.plg: plg,
            names.stored_sets: StoredSetIOManager(console=console),
        },
        # A run's two steps cannot overlap, and a process for each would more than double its cost.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(syncing, results)
