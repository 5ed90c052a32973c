"""Child processes that start together and end together, and the ports that they listen on."""

# Why not a library? `up` starts each part once the one before it answers, has a set-up step that
# ends, names the part that died and its cause, and leaves nothing behind even if it is killed.
# - honcho 2.0 starts every process at once, stops them all when one ends, even with success, and
#   gives each a session of its own, so they outlive a honcho that is killed.
# - `dagster dev` cannot run the crawler or the shop. It watches only its UI and its daemon, not
#   the code server, and exits with 0 when one of those dies.

import contextlib
import errno
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

import httpx

from plg_crawler_assets.domain.errors import SyncError

_START_SECONDS = 180
_STOP_SECONDS = 10
_LAST_TASK_SECONDS = 40
_LOG_BYTES = 10_000_000
# Leads the children's process group, and kills it once its input closes. So the grandchildren
# end too, and nothing outlives this process even if it is killed.
_KEEPER = "trap '' HUP INT TERM; read line; kill -s KILL 0"
# Our own commands' last words, or an exception's; not those of Dagster's wrapper around one.
_CAUSE = re.compile(r"^[\w.]*(?<!UserCodeLoad)(?:error|Error|Exception): (.+)$", re.MULTILINE)
HOST = "127.0.0.1"


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def ending(self) -> SyncError:
        code = self.process.returncode
        if code < 0:
            why = f"it was killed by signal {-code}."
        else:
            causes = _CAUSE.findall(self.log.read_text(errors="replace")) if code else []
            why = causes[-1][:400] if causes else f"it exited with {code}."
        return SyncError(f"The {self.name} stopped: {why} Its log is {self.log}")


def _set_aside(log: Path) -> None:
    """Move its text to NAME.log.1. The file stays, since the child and its own children hold it."""
    # With the disk full the copy fails, and emptying the log matters all the more.
    with contextlib.suppress(OSError):
        shutil.copyfile(log, f"{log}.1")
    with contextlib.suppress(OSError):
        os.truncate(log, 0)


def _size(log: Path) -> int:
    try:
        return log.stat().st_size
    except OSError:
        return 0


class Children:
    """Leaving the `with` stops them all. Each wait raises SyncError if one has died."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._running: list[Child] = []

    def __enter__(self) -> Self:
        self._logs.mkdir(exist_ok=True)
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER], stdin=subprocess.PIPE, process_group=0
        )
        return self

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        # A second Ctrl-C only cuts the wait short.
        with contextlib.suppress(KeyboardInterrupt, subprocess.TimeoutExpired, ProcessLookupError):
            os.killpg(self._keeper.pid, signal.SIGTERM)
            for child in self._running:
                child.process.wait(max(0, deadline - time.monotonic()))
        self._keeper.communicate()
        for child in self._running:
            child.process.kill()
            child.process.wait()

    def start(self, name: str, module: str, *arguments: str, cwd: Path) -> Child:
        """Run a Python module. -P keeps the files in `cwd` from hiding installed packages."""
        log = self._logs / f"{name.lower().replace(' ', '-')}.log"
        _set_aside(log)
        # Appending, or after each emptying the child would write on at its old offset.
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                process_group=self._keeper.pid,
            )
        self._running.append(Child(name, process, log))
        return self._running[-1]

    def wait_until(self, child: Child, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if time.monotonic() > deadline:
                raise SyncError(f"The {child.name} does not answer. Its log is {child.log}")
            self._check_and_sleep()

    def wait_for_end(self, child: Child) -> None:
        """For a child that has a task to finish."""
        if self.exit_code(child):
            raise child.ending()

    def exit_code(self, child: Child) -> int:
        """Waits for a task whose failure need stop nothing else."""
        while child.process.poll() is None:
            self._check_and_sleep(may_end=child)
        self._running.remove(child)
        return child.process.returncode

    def run_last(self, name: str, module: str, *arguments: str, cwd: Path) -> None:
        """For just before all stop, when some may have died. A second Ctrl-C cuts it short."""
        with contextlib.suppress(KeyboardInterrupt, subprocess.TimeoutExpired, OSError):
            self.start(name, module, *arguments, cwd=cwd).process.wait(_LAST_TASK_SECONDS)

    def watch(self, *checks: Callable[[], None]) -> NoReturn:
        while True:
            self._check_and_sleep()
            for check in checks:
                check()

    def _check_and_sleep(self, may_end: Child | None = None) -> None:
        for child in self._running:
            if child is not may_end and child.process.poll() is not None:
                raise child.ending()
            if _size(child.log) > _LOG_BYTES and child.process.poll() is None:
                _set_aside(child.log)
        time.sleep(0.1)


def free_port(wanted: int = 0) -> int:
    """`wanted` if it is free; for 0, any that is."""
    try:
        with socket.create_server((HOST, wanted)) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        why = "is in use" if in_use else f"cannot be used ({os.strerror(error.errno or 0)})"
        raise SyncError(f"Port {wanted} {why}; choose another with --port.") from None


def listens(port: int) -> bool:
    with socket.socket() as trial:
        trial.settimeout(1)
        return trial.connect_ex((HOST, port)) == 0


def answers(port: int, path: str) -> bool:
    try:
        # Plain HTTP, so each poll is spared loading certificates.
        reply = httpx.get(f"http://{HOST}:{port}{path}", timeout=2, trust_env=False, verify=False)
    except httpx.HTTPError:
        return False
    return reply.status_code == 200
