"""Running passes one after another, and printing what each did."""

from collections.abc import Sequence
from dataclasses import replace

from plg_crawler_assets.cli.options import open_console
from plg_crawler_assets.cli.progress import progress
from plg_crawler_assets.cli.terminal import say, warn
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation, Outcome
from plg_crawler_assets.domain.errors import Skipped, SyncError
from plg_crawler_assets.operations.summaries import summarise_marks, summarise_pull, summarise_send
from plg_crawler_assets.plg_api.client import PlgClient
from plg_crawler_assets.reconcile.pull_failures import PAGE_SIZE, sync_failures
from plg_crawler_assets.reconcile.send_configs import SendOptions, sync_configs


def run_passes(
    data_types: Sequence[DataType],
    operations: Sequence[Operation],
    limit: int | None,
    max_rows: int | None,
    allow_mass_change: bool,
) -> bool:
    """Returns whether all ran to their end. One pass's failure does not stop the others."""
    with open_console() as console:
        passes = _Passes(console, SendOptions(limit, max_rows, allow_mass_change))
        require_ready(console, data_types)
        problems = [passes.run(each, operation) for operation in operations for each in data_types]
    return not any(problems)


class _Passes:
    def __init__(self, console: Console, options: SendOptions) -> None:
        self._console, self._plg, self._options = console, PlgClient(console.settings), options
        self._first_with: dict[str, str] = {}

    def run(self, data_type: DataType, operation: Operation) -> str | None:
        label, problem = f"{data_type} {operation}", None
        try:
            if operation is Operation.PULL:
                problem = self._pull(label, data_type)
            else:
                problem = self._send(label, data_type, operation)
        except Skipped as reason:
            say(f"{label}: skipped, since {reason}")
        except SyncError as error:
            problem = str(error)
        if problem:
            first = self._first_with.setdefault(problem, label)
            warn(f"error: {label}: {problem if first == label else f'the same as {first}'}")
        return problem

    def _send(self, label: str, data_type: DataType, operation: Operation) -> str | None:
        rows_left = self._options.max_rows
        if rows_left == 0:
            raise Skipped("--max-rows is used up")
        with progress(label) as on_progress:
            options = replace(self._options, on_progress=on_progress)
            report = sync_configs(self._console, self._plg, data_type, operation, options)
        if rows_left is not None:
            self._options = replace(self._options, max_rows=rows_left - report.rows)
        say(f"{label}: {summarise_send(report, operation)}")
        for refusal in report.examples.get(Outcome.REFUSED, ()):
            say(f"  row {refusal.intent.row_id}: {refusal.message}")
        return report.problem

    def _pull(self, label: str, data_type: DataType) -> str | None:
        page_size = self._options.batch_size or PAGE_SIZE
        pulled, marked = sync_failures(self._console, self._plg, data_type, page_size)
        say(f"{label}: {summarise_pull(pulled)}; {summarise_marks(marked)}")
        return pulled.problem
