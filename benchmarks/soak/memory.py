"""The memory of the stack's processes, from /proc."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from plg_crawler_assets_tests.deploy.stack import Stack


class Sample(NamedTuple):
    seconds: float
    resident: dict[str, float]  # MB of each service's first process, where a leak would show
    total: float  # MB of every process, the runs' too, with shared pages counted once


def sample(stack: Stack, seconds: float) -> Sample:
    firsts = {name: child.process.pid for name, (_, child) in stack.running.items()}
    firsts.pop("shop")
    groups = {_group(pid) for pid in firsts.values()} - {None}
    pids = (int(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    total = sum(_megabytes(pid, "Pss") for pid in pids if _group(pid) in groups)
    return Sample(seconds, {name: _megabytes(pid, "Rss") for name, pid in firsts.items()}, total)


def _group(pid: int) -> int | None:
    with contextlib.suppress(ProcessLookupError):
        return os.getpgid(pid)
    return None


def _megabytes(pid: int, field: str) -> float:
    with contextlib.suppress(OSError):
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
        if found := re.search(rf"^{field}: +(\d+)", text, re.MULTILINE):
            return int(found[1]) / 1024
    return 0
