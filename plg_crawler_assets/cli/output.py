"""Writing to the terminal. Untrusted text stays text: no escape codes and no markup."""

import contextlib
import io
import json
import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NoReturn

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LINES = 10
_ERROR = "error: "
_logs_json = False


def escape_what_cannot_be_printed() -> None:
    """An emoji in PLG's message must not end a pass whose output is cp932 or ASCII."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(text: object) -> str:
    """One line, with every control character spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def choose_log_format(name: str) -> None:
    global _logs_json
    _logs_json = name == "json"


def warn(text: str, level: str = "warning", /, **details: object) -> None:
    """A line on stderr. Only a JSON log shows the level and the details."""
    if not _logs_json:
        print(printable(text), file=sys.stderr, flush=True)
    elif text.startswith(_ERROR):
        log_event(text.removeprefix(_ERROR), "error", **details)
    else:
        log_event(text, level, **details)


def log_event(message: str, level: str = "info", /, **details: object) -> None:
    """For a JSON log alone, which has no stdout to read."""
    if _logs_json:
        print(_json_line(message, level, details), file=sys.stderr, flush=True)


def _json_line(message: str, level: str, details: Mapping[str, object]) -> str:
    event = {"time": datetime.now(UTC), "level": level, "message": message, **details}
    return json.dumps(event, default=_plain)


def fail(message: str, code: int = 1) -> NoReturn:
    warn(_ERROR + message)
    raise SystemExit(code)


def say_json(value: object, indent: int | None = 2) -> None:
    """JSON escapes the low control characters itself; the others are escaped here."""
    narrow = (sys.stdout.encoding or "").lower() != "utf-8"
    text = json.dumps(value, ensure_ascii=narrow, indent=indent, default=_plain)
    lines = (_CONTROLS.sub(lambda found: json.dumps(found[0])[1:-1], s) for s in text.split("\n"))
    print("\n".join(line.replace("\x7f", "\\u007f") for line in lines), flush=True)


def _plain(value: Any) -> object:
    return value.isoformat() if isinstance(value, datetime) else vars(value)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns, never wrapped or cut, so that they can be searched and pasted."""
    from rich.cells import cell_len

    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (text + " " * (w - cell_len(text)) for text, w in zip(line, widths, strict=True))
        say("  ".join(padded).rstrip())


def _cell(value: object) -> str:
    return "-" if value is None else printable(value)


@contextlib.contextmanager
def progress(
    label: str, unit: str = "rows", *, sized: bool = True
) -> Iterator[Callable[..., None]]:
    """Yields a function that takes the count so far and, if the work is `sized`, the total."""
    last = time.monotonic()

    def now_and_then(done: int, total: int | None = None) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            count = f"{done:,} of {total:,}" if sized else f"{done:,}"
            warn(f"{label}: {count} {unit}", "info")

    if _logs_json or not sys.stderr.isatty():
        yield now_and_then
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = (
        (*Progress.get_default_columns(), MofNCompleteColumn())
        if sized
        else (SpinnerColumn(), f"{label}: {{task.completed:,}} {unit}", TimeElapsedColumn())
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)


class _Printable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))

    def format(self, record: logging.LogRecord) -> str:
        """A traceback keeps its lines, but not the escape codes that its message may hold."""
        return "\n".join(map(printable, super().format(record).split("\n")))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        details = {"logger": record.name}
        if record.exc_info:
            details["exception"] = self.formatException(record.exc_info)
        return _json_line(record.getMessage(), record.levelname.lower(), details)


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    text = _Printable("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    handler.setFormatter(_Json() if _logs_json else text)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("plg_crawler_assets").setLevel(logging.INFO)
