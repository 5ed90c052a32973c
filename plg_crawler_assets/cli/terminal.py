"""Writing to the terminal. Strangers' text stays text: no escape codes and no markup."""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NoReturn

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_what_cannot_be_printed() -> None:
    """An emoji in PLG's message must not end a pass whose output is cp932 or ASCII."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(text: object) -> str:
    """One line, with every control character spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def fail(message: str, code: int = 1) -> NoReturn:
    warn(f"error: {message}")
    raise SystemExit(code)


def say_json(value: object) -> None:
    """JSON escapes the low control characters itself; the others are escaped here."""
    narrow = (sys.stdout.encoding or "").lower() != "utf-8"
    text = json.dumps(value, ensure_ascii=narrow, indent=2, default=_plain)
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
