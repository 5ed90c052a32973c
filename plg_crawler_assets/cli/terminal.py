"""Writing to the terminal. Strangers' text stays text: no escape codes and no markup."""

import re
import sys
from typing import NoReturn

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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
