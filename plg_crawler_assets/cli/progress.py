"""Progress of a long command: a bar on a terminal, and a plain line now and then elsewhere."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from plg_crawler_assets.cli.terminal import warn

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes the rows done and the rows in all."""
    if not sys.stderr.isatty():
        yield _plain_lines(label)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextlib.contextmanager
def counter(label: str, unit: str) -> Iterator[Callable[[int], None]]:
    """For work whose size is not known. Yields a function that takes the count so far."""
    if not sys.stderr.isatty():
        show = _now_and_then()
        yield lambda done: show(f"{label}: {done:,} {unit}")
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), f"{label}: {{task.completed:,}} {unit}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done: bar.update(task, completed=done)


def _plain_lines(label: str) -> Callable[[int, int], None]:
    show = _now_and_then()
    return lambda done, total: show(f"{label}: {done:,} of {total:,} rows")


def _now_and_then() -> Callable[[str], None]:
    last = time.monotonic()

    def show(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            warn(line)

    return show
