"""Where a run's steps execute, by PLG_EXECUTOR."""

import dagster as dg

from plg_crawler_assets.defs.resources import load_settings
from plg_crawler_assets.settings import SettingError


def chosen_executor() -> dg.ExecutorDefinition:
    if load_settings({}).plg_executor == "in_process":
        # A run's steps cannot overlap, and a process for each would more than double its cost.
        return dg.in_process_executor
    try:
        from plg_crawler_assets.defs.celery_steps import celery_executor, celery_options
    except ModuleNotFoundError as error:
        raise SettingError(
            f"PLG_EXECUTOR=celery needs {error.name}: pip install 'plg-crawler-assets[celery]'"
        ) from None
    celery_options()  # so that a missing broker shows as the code loads, and not in every run
    return celery_executor
