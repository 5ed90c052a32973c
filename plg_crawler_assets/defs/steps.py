"""What each asset does: call a pass, and turn its report into metadata."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import dagster as dg

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.metadata import Metadata
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import PlgResource
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.sync import summarise_marks, summarise_pull, summarise_send
from plg_crawler_assets.reconcile import pull_failures, send_configs
from plg_crawler_assets.settings import SettingError


@dataclass(frozen=True)
class Step:
    console: Console
    plg: PlgResource
    data_type: DataType
    operation: Operation


@dataclass(frozen=True)
class Done:
    summary: str
    metadata: Metadata
    problem: str | None = None


def find(step: Step) -> Done:
    stored = send_configs.find_pending(step.console, step.data_type, step.operation)
    shown = metadata.of_set(stored, step.data_type, step.operation)
    return Done(f"{stored.size:,} to {step.operation}", shown)


def send(step: Step) -> Done:
    report = send_configs.send_pending(
        step.console, step.plg.client(), step.data_type, step.operation, send_configs.SendOptions()
    )
    shown = metadata.of_send(report, step.data_type)
    return Done(summarise_send(report, step.operation), shown, report.problem)


def pull(step: Step) -> Done:
    report = pull_failures.pull_failures(step.console, step.plg.client(), step.data_type)
    return Done(summarise_pull(report), metadata.of_pull(report, step.data_type), report.problem)


def mark(step: Step) -> Done:
    report = pull_failures.mark_rows(step.console, step.data_type)
    return Done(summarise_marks(report), metadata.of_marks(report, step.data_type))


def failure(description: str, shown: Metadata | None = None) -> dg.Failure:
    """Not retried: the PLG client has done that, and the next tick tries again."""
    return dg.Failure(description, metadata=shown, allow_retries=False)


@contextlib.contextmanager
def errors_as_failures() -> Iterator[None]:
    try:
        yield
    except (SyncError, SettingError) as error:
        error.__context__ = None  # Dagster would show it, and a driver's error may hold a secret
        raise failure(str(error)) from None


@contextlib.contextmanager
def open_console(
    context: dg.OpExecutionContext | dg.AssetExecutionContext, names: Names
) -> Iterator[Console]:
    with errors_as_failures(), getattr(context.resources, names.console).open() as console:
        yield console
