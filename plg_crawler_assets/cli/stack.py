"""The programs that `up` and `demo` run: Dagster, the bundled crawler and the sample shop.

They take their settings from this process's environment.
"""

import contextlib
import fcntl
import json
import os
import secrets
import signal
from collections.abc import Collection, Iterator
from importlib import resources
from pathlib import Path
from typing import NoReturn

from plg_crawler_assets import env_reload
from plg_crawler_assets.cli import running_crawler
from plg_crawler_assets.cli.heartbeats import Heartbeats
from plg_crawler_assets.cli.output import warn
from plg_crawler_assets.cli.processes import HOST, Children, answers, free_port, listens
from plg_crawler_assets.demo.setup import sample_sources
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import OAUTH_SETTINGS

_LOCATION = "plg_crawler_assets"
_DEFS_MODULE = "plg_crawler_assets.defs.local"
_A_YEAR = 365 * 86_400


@contextlib.contextmanager
def open_stack(home: Path, cwd: Path) -> Iterator["Stack"]:
    """Takes `home` for itself. Paths in the settings are relative to `cwd`."""
    # A closed terminal stops things as Ctrl-C does, unless `nohup` says otherwise.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with contextlib.ExitStack() as exits:
        try:
            (home / "dagster").mkdir(parents=True, exist_ok=True)
            lock = exits.enter_context((home / "up.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SyncError(f"{home} is in use: stop the other one, or set PLG_HOME.") from None
        except OSError as error:
            raise SyncError(f"Cannot write to {home}: {error.strerror}. Check PLG_HOME.") from None
        yield Stack(home, cwd, exits.enter_context(Children(home / "logs")), exits)


def show_daemon_as_stopped(children: Children, dagster_home: Path) -> None:
    """In the UI, until the daemon's next heartbeat."""
    wipe = children.start("Dagster heartbeats", _DEFS_MODULE, "daemon", "wipe", cwd=dagster_home)
    children.exit_code(wipe)  # if it fails, the heartbeats stay, and the next look tries again


class Stack:
    def __init__(
        self, home: Path, cwd: Path, children: Children, exits: contextlib.ExitStack
    ) -> None:
        """What is added to `exits` is done before the children stop."""
        self._children, self._home, self._cwd, self._exits = children, home, cwd, exits
        self._wired: set[str] = set()
        self._need_restart = ["PLG_HOME", "DAGSTER_"]
        # Dagster's programs start there, away from any `.env`, which would override our settings.
        self._dagster_home = home / "dagster"
        instance_file = resources.files("plg_crawler_assets.cli") / "dagster.yaml"
        (self._dagster_home / "dagster.yaml").write_bytes(instance_file.read_bytes())
        self._code_lock = home / "code.lock"
        self._code_lock.touch()
        self._wire(
            DAGSTER_HOME=str(self._dagster_home),
            DAGSTER_DISABLE_TELEMETRY="1",
            PLG_AUTOSTART="true",
            PLG_EXECUTOR="in_process",  # it starts no worker
            PLG_UP_FOLDER=str(cwd),
            PLG_UP_CODE_LOCK=str(self._code_lock),
        )
        # The parts talk to each other over loopback, which a proxy cannot reach.
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if direct != "*":
            direct = ",".join(filter(None, (direct, HOST)))
            self._wire(no_proxy=direct, NO_PROXY=direct)

    def start_shop(self) -> tuple[str, Path]:
        """Returns its address, and a sources file that points at it."""
        port = self._usual_port("shop")
        shop = self._children.start(
            "shop", "plg_crawler_assets.demo.shop", f"--port={port}", cwd=self._cwd
        )
        sources = self._home / "sources.toml"
        sources.write_text(sample_sources(port), encoding="utf-8")
        self._children.wait_until(shop, lambda: listens(port))
        return f"http://{HOST}:{port}", sources

    def wire_crawler(self) -> str:
        """Returns its address, at which the parts and the other commands will find PLG."""
        self._crawler_port = self._usual_port("crawler")
        wiring = {
            "PLG_API_URL": f"http://{HOST}:{self._crawler_port}",
            "PLG_API_TOKEN": os.environ.get("PLG_API_TOKEN", "").strip() or secrets.token_urlsafe(),
            "PLG_PULL_SUCCESSES": "true",
            "PLG_DIALECT": "",  # it speaks the standard one
            # Another PLG's OAuth token must not go to it. Empty, so that no `.env` fills them in.
            **{name.upper(): "" for name in OAUTH_SETTINGS},
        }
        self._exits.enter_context(running_crawler.announced(self._home, wiring))
        self._wire(**wiring)
        self._need_restart += ["CRAWLER_", "PLG_API_TOKEN", "GB_CONSOLE_URL"]
        return wiring["PLG_API_URL"]

    def start_crawler(self, sources: Path) -> None:
        port = self._crawler_port
        arguments = ("serve", f"--sources={sources}", f"--port={port}")
        crawler = self._children.start(
            "crawler", "plg_crawler_assets.cli", *arguments, cwd=self._cwd
        )
        self._children.wait_until(crawler, lambda: answers(port, "/health"))

    def reload_from(self, env_file: Path, from_file: Collection[str]) -> None:
        """Has the UI's Reload read the file again. `from_file` are the variables that it gave."""
        env_reload.leave_note(env_file, set(from_file) - self._wired, self._need_restart)

    def prepare(self, own_defs: Path | None = None) -> None:
        """Raises SyncError if the definitions do not load."""
        self._wire(PLG_UP_DEFS=str(own_defs.absolute()) if own_defs else "")
        self._children.wait_for_end(
            self._children.start("Dagster set-up", _DEFS_MODULE, "prepare", cwd=self._cwd)
        )

    def start_dagster(self, port: int) -> str:
        """Returns the UI's address, once it answers."""
        self._start_code_server()
        cwd, shared = self._dagster_home, ("--workspace=workspace.yaml", "--log-level=warning")
        self._daemon = self._children.start(
            "Dagster daemon", _DEFS_MODULE, "daemon", "run", *shared, cwd=cwd
        )
        self._exits.callback(self._cancel_runs)
        port = port or self._usual_port("ui")
        address = (f"--host={HOST}", f"--port={port}")
        ui = self._children.start("Dagster UI", "dagster_webserver", *address, *shared, cwd=cwd)
        self._children.wait_until(ui, lambda: answers(port, "/server_info"))
        url = f"http://{HOST}:{port}"
        self._heartbeats = Heartbeats(url)
        return url

    def materialise_all(self) -> None:
        self._children.wait_for_end(
            self._children.start("Dagster run", _DEFS_MODULE, "once", cwd=self._cwd)
        )

    def watch(self) -> NoReturn:
        """Until a part dies, or Ctrl-C."""
        self._children.watch(self._check_code_server, self._check_daemon)

    def _wire(self, **settings: str) -> None:
        os.environ.update(settings)
        self._wired |= settings.keys()

    def _usual_port(self, part: str) -> int:
        """The one that the part had last time, if it is free, so that earlier links work."""
        note = self._home / f"{part}.port"
        try:
            port = free_port(int(note.read_text()))
        except (OSError, ValueError, OverflowError, SyncError):
            port = free_port()
        note.write_text(f"{port}\n")
        return port

    def _start_code_server(self) -> None:
        """One for the UI and the daemon. It loads our code in a child, which Reload replaces."""
        port = free_port()
        self._code_server = self._children.start(
            "Dagster code server",
            *("dagster", "code-server", "start", f"--host={HOST}", f"--port={port}"),
            # Or the child would take a laptop's sleep for its parent's death, and end.
            *(f"--module-name={_DEFS_MODULE}", f"--heartbeat-ttl={_A_YEAR}"),
            cwd=self._dagster_home,
        )
        location = {"grpc_server": {"host": HOST, "port": port, "location_name": _LOCATION}}
        (self._dagster_home / "workspace.yaml").write_text(json.dumps({"load_from": [location]}))
        self._children.wait_until(self._code_server, lambda: listens(port))

    def _check_code_server(self) -> None:
        """It would outlive its child, and serve nothing."""
        with self._code_lock.open() as lock, contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            log = self._code_server.log
            raise SyncError(f"The Dagster code server stopped: its child died. Its log is {log}")

    def _check_daemon(self) -> None:
        if self._heartbeats.have_stopped():
            warn(
                "The Dagster daemon has sent no heartbeat for two minutes, so nothing is synced."
                f" Unless it recovers, stop this and start it again. Its log is {self._daemon.log}"
            )
            show_daemon_as_stopped(self._children, self._dagster_home)

    def _cancel_runs(self) -> None:
        self._daemon.process.terminate()  # first, so that it starts no more
        self._children.run_last("Dagster stop", _DEFS_MODULE, "cancel", cwd=self._cwd)
