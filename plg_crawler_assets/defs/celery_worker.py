"""The app of `celery --app=plg_crawler_assets.defs.celery_worker worker`."""

import sys

from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from plg_crawler_assets.defs.celery_steps import celery_options
from plg_crawler_assets.settings import SettingError, load_env_file

load_env_file()
try:
    _executor = CeleryExecutor.for_cli(**celery_options())  # type: ignore[no-untyped-call]
except SettingError as error:
    sys.exit(f"error: {error}")

app = make_app(_executor.app_args())  # type: ignore[no-untyped-call]
create_task(app)  # type: ignore[no-untyped-call]
