"""`sync`: passes one after another, and what each did in words."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import product

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.domain.crawl_results import MarkReport, PullReport
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Outcome
from plg_crawler_assets.domain.errors import Skipped, SyncError
from plg_crawler_assets.domain.models import SendOptions, SendReport
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile.pull_failures import PAGE_SIZE, sync_failures
from plg_crawler_assets.reconcile.send_configs import sync_configs

# Takes a pass's label, and yields a function that takes the rows done and the rows in all.
Progress = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


@dataclass
class PassSummary:
    label: str
    lines: list[str] = field(default_factory=list)
    problem: str | None = None  # why it did not run to its end


def run_passes(
    console: Console,
    data_types: Sequence[DataType],
    operations: Sequence[Operation],
    options: SendOptions,
    progress: Progress,
) -> Iterator[PassSummary]:
    """Run each operation for each type. One pass's failure does not stop the others.

    `options.max_rows` is a total over all the passes.
    """
    plg = PlgClient(console.settings)
    require_ready(console, data_types)
    for operation, data_type in product(operations, data_types):
        label = f"{data_type} {operation}"
        try:
            if operation is Operation.PULL:
                page_size = options.batch_size or PAGE_SIZE
                summary = _of_pull(label, *sync_failures(console, plg, data_type, page_size))
            elif options.max_rows == 0:
                raise Skipped("--max-rows is used up")
            else:
                with progress(label) as on_progress:
                    shown = replace(options, on_progress=on_progress)
                    report = sync_configs(console, plg, data_type, operation, shown)
                if options.max_rows is not None:
                    options = replace(options, max_rows=options.max_rows - report.rows)
                summary = _of_send(label, report, operation)
        except Skipped as reason:
            summary = PassSummary(label, [f"{label}: skipped, since {reason}"])
        except SyncError as error:
            summary = PassSummary(label, problem=str(error))
        yield summary


def _of_send(label: str, report: SendReport, operation: Operation) -> PassSummary:
    lines = [f"{label}: {summarise_send(report, operation)}"]
    for refusal in report.examples.get(Outcome.REFUSED, ()):
        lines.append(f"  row {refusal.intent.row_id}: {refusal.message}")
    return PassSummary(label, lines, report.problem)


def _of_pull(label: str, pulled: PullReport, marked: MarkReport) -> PassSummary:
    line = f"{label}: {summarise_pull(pulled)}; {summarise_marks(marked)}"
    return PassSummary(label, [line], pulled.problem)


def _listed(counts: dict[str, int], otherwise: str) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or otherwise


def summarise_send(report: SendReport, operation: Operation) -> str:
    counts = {
        "created" if operation is Operation.CREATE else "updated": report.accepted - report.paused,
        "paused": report.paused,
        "refused": report.refused,
        "not found in PLG": report.not_found,
        "to be created again": report.forgotten,
        "parked": report.parked,
        "of unknown outcome": report.unknown - report.parked,
        "not sent": report.unsent,
    }
    words = _listed(counts, "nothing sent" if report.problem else "nothing to send")
    return f"{words}; stopped early: {report.cut_short}" if report.cut_short else words


def summarise_pull(report: PullReport) -> str:
    counts = {
        "failures read": report.failures,
        "successes read": report.successes,
        "failures of unknown configs": report.unknown_configs,
    }
    return _listed(counts, "no failures read")


def summarise_marks(report: MarkReport) -> str:
    counts = {
        "failures applied": report.errors,
        "successes applied": report.successes,
        **{f"skipped ({why.replace('_', ' ')})": count for why, count in report.skipped.items()},
    }
    return _listed(counts, "no row to mark")
