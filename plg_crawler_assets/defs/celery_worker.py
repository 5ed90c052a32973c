"""The app of `celery --app=plg_crawler_assets.defs.celery_worker worker`."""

import sys

from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.executor import celery_options
from plg_crawler_assets.settings import SettingError, load_env_file

try:
    load_env_file()
    app = dagster_internals.celery_app(celery_options())
except SettingError as error:
    sys.exit(f"error: {error}")
