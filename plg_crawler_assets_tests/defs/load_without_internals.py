"""A program that loads the definitions as if Dagster had moved the private modules we use."""

import sys

import dagster as dg
import dagster_celery  # noqa: F401 - it needs some of those modules itself

GONE = (
    "dagster._core.execution.retries",
    "dagster._core.storage.compute_log_manager",
    "dagster._core.storage.event_log",
    "dagster._core.storage.event_log.schema",
    "dagster._core.storage.local_compute_log_manager",
    "dagster_celery.core_execution_loop",
    "dagster_celery.executor",
    "dagster_celery.make_app",
    "dagster_celery.tasks",
)

if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(GONE))
    from plg_crawler_assets.definitions import defs

    dg.Definitions.validate_loadable(defs)
