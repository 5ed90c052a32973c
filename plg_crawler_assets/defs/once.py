"""The program behind `demo --once`: materialises every asset in DAGSTER_HOME, with no daemon."""

import sys
import time

import dagster as dg

from plg_crawler_assets.defs.build import standalone_definitions
from plg_crawler_assets.defs.cadence import CHECKS_JOB
from plg_crawler_assets.defs.lines import LINES
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import ConsoleResource
from plg_crawler_assets.defs.sensors import changed_sources
from plg_crawler_assets.domain.data_types import DATA_TYPES
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.operations.status import read_status

_CRAWL_SECONDS = 60


def main() -> None:
    names, definitions = Names(), standalone_definitions()
    with dg.DagsterInstance.get() as instance, ConsoleResource().open() as console:

        def run(operation: Operation, partitions: list[str]) -> None:
            job = definitions.resolve_job_def(names.of(LINES[operation].job))
            for partition in partitions:
                _run(job, partition, instance)

        for event in changed_sources(names, console, {}):
            instance.report_runless_asset_event(event)
        for operation in Operation:
            run(operation, [data_type.name for data_type in DATA_TYPES])
        deadline = time.monotonic() + _CRAWL_SECONDS
        while time.monotonic() < deadline:
            statuses = read_status(console)
            crawling = [each.data_type for each in statuses if "Crawling" in each.crawl_status]
            if not crawling:
                break
            time.sleep(2)
            run(Operation.PULL, crawling)
        _run(definitions.resolve_job_def(CHECKS_JOB), None, instance)


def _run(job: dg.JobDefinition, partition: str | None, instance: dg.DagsterInstance) -> None:
    result = job.execute_in_process(
        partition_key=partition, instance=instance, raise_on_error=False
    )
    if not result.success:
        failures = (event.step_failure_data for event in result.get_step_failure_events())
        causes = " ".join(failure.error_display_string.partition("\n")[0] for failure in failures)
        sys.exit(f"error: {job.name} failed for {partition or 'all types'}. {causes}")


if __name__ == "__main__":
    main()
