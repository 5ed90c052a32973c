"""Where a run's steps execute: in its own process, or on Celery workers.

Celery tells no one when a whole worker dies, so a run would wait for hours. Ours watches each step.
"""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import dagster as dg

from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.resources import load_settings
from plg_crawler_assets.defs.run_status import SILENCE_SECONDS
from plg_crawler_assets.settings import SettingError

_QUEUE_SECONDS = 600


def chosen_executor() -> dg.ExecutorDefinition:
    """The one that PLG_EXECUTOR names."""
    if load_settings({}).plg_executor == "in_process":
        # A run's steps cannot overlap, and a process for each would more than double its cost.
        return dg.in_process_executor
    try:
        from dagster_celery import celery_executor
    except ModuleNotFoundError as error:
        raise SettingError(
            f"PLG_EXECUTOR=celery needs {error.name}: pip install 'plg-crawler-assets[celery]'"
        ) from None
    celery_options()  # so that a missing broker shows as the code loads, and not in every run

    # Neither executor takes config, so no run stores the broker's URL.
    make_executor = dagster_internals.watching_celery_executor(_watch)
    if make_executor is None:
        return celery_executor.configured(lambda _: celery_options(), "celery", config_schema={})

    @dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
    def watching_executor(_: dg.InitExecutorContext) -> dg.Executor:
        """Runs each step on a Celery worker."""
        return make_executor(**celery_options())

    return watching_executor


def celery_options() -> dict[str, Any]:
    """The same for the workers and for the runs that give them steps."""
    broker = load_settings({}).plg_celery_broker_url
    if broker is None:
        raise SettingError("PLG_CELERY_BROKER_URL is not set: give redis://:PASSWORD@HOST:6379/0.")
    url = broker.get_secret_value()
    # Unless told, Celery's broker checks no certificate, and its backend refuses to start.
    if urlsplit(url).scheme == "rediss" and "ssl_cert_reqs=" not in url:
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return {
        "broker": url,
        "backend": url,
        "config_source": {
            "task_track_started": True,
            # Workers that come back after an outage skip the steps whose runs gave up.
            "task_annotations": {"*": {"expires": _QUEUE_SECONDS}},
            "result_expires": 3600,
            "worker_redirect_stdouts": False,  # or each of Dagster's lines is called a warning
            "worker_max_tasks_per_child": 200,
        },
    }


def _watch(result: Any, log: Callable[[str], None]) -> "WatchedStep":
    return WatchedStep(result, log, timeout=load_settings({}).plg_lease_seconds)


class StepLostError(dg.DagsterError):
    """Fails the run. The next tick starts another."""


class WatchedStep:
    """Stands in for a task's AsyncResult. `ready` raises once the wait is hopeless."""

    def __init__(
        self,
        result: Any,
        log: Callable[[str], None],
        timeout: float,
        queue_seconds: float = _QUEUE_SECONDS,
    ) -> None:
        self._result, self._timeout, self._queue_seconds = result, timeout, queue_seconds
        self._worker: str | None = None
        self._heard_at = self._logged_at = time.monotonic()
        self._log = log
        self.get = result.get

    def revoke(self) -> None:
        """Plain revoking only keeps a step from starting. This also stops one that has."""
        self._result.revoke(terminate=True)

    def ready(self) -> bool:
        if self._result.failed():
            # Left to dagster-celery, this never ends a run that has other steps to start.
            raise StepLostError(f"A step broke off on its Celery worker: {self._result.info!r}")
        if self._result.ready():
            return True
        if self._worker is None:
            self._await_worker()
        else:
            self._check_worker()
        return False

    def _await_worker(self) -> None:
        if isinstance(started := self._result.info, dict):
            self._worker, self._heard_at = started["hostname"], time.monotonic()
        elif time.monotonic() - self._heard_at > self._queue_seconds:
            raise StepLostError(
                f"No Celery worker took a step in {self._queue_seconds:g} s. Start more workers,"
                " with the same PLG_CELERY_BROKER_URL."
            )
        elif time.monotonic() - self._logged_at >= SILENCE_SECONDS / 2:
            # The ticks take a silent run for dead, and would pile more on it.
            self._log("Waiting for a free Celery worker.")
            self._logged_at = time.monotonic()

    def _check_worker(self) -> None:
        silence = time.monotonic() - self._heard_at
        if silence < self._timeout / 2:
            return
        # By the task, since a restarted worker answers to the same name.
        workers = self._result.app.control.inspect([self._worker], timeout=3)
        if any((workers.query_task(self._result.id) or {}).values()):
            self._heard_at = time.monotonic()
        elif silence > self._timeout and not self._result.ready():
            raise StepLostError(
                f"The Celery worker {self._worker} stopped in the middle of a step."
                " A later run finishes its work."
            )
