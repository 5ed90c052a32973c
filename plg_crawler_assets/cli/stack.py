"""The programs that `up` and `demo` run: Dagster, the bundled crawler and the sample shop.

They take their settings from this process's environment.
"""

import contextlib
import fcntl
import json
import os
import secrets
import signal
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from plg_crawler_assets.cli.processes import HOST, Children, answers, free_port, listens
from plg_crawler_assets.demo.setup import sample_sources
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import OAUTH_SETTINGS

_LOCATION = "plg_crawler_assets"
_DEFS_MODULE = "plg_crawler_assets.defs.local"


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
        yield Stack(home, cwd, exits.enter_context(Children(home / "logs")))


class Stack:
    def __init__(self, home: Path, cwd: Path, children: Children) -> None:
        self.children, self._home, self._cwd = children, home, cwd
        # Dagster's programs start there, away from any `.env`, which would override our settings.
        self._dagster_home = home / "dagster"
        instance_file = resources.files("plg_crawler_assets.cli") / "dagster.yaml"
        (self._dagster_home / "dagster.yaml").write_bytes(instance_file.read_bytes())
        os.environ.update(
            DAGSTER_HOME=str(self._dagster_home),
            DAGSTER_DISABLE_TELEMETRY="1",
            PLG_AUTOSTART="true",
            PLG_EXECUTOR="in_process",  # it starts no worker
            PLG_UP_FOLDER=str(cwd),
        )
        # The parts talk to each other over loopback, which a proxy cannot reach.
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if direct != "*":
            direct = ",".join(filter(None, (direct, HOST)))
            os.environ.update(no_proxy=direct, NO_PROXY=direct)

    def start_shop(self) -> tuple[str, Path]:
        """Returns its address, and a sources file that points at it."""
        port = free_port()
        shop = self.children.start(
            "shop", "plg_crawler_assets.demo.shop", f"--port={port}", cwd=self._cwd
        )
        sources = self._home / "sources.toml"
        sources.write_text(sample_sources(port), encoding="utf-8")
        self.children.wait_until(shop, lambda: listens(port))
        return f"http://{HOST}:{port}", sources

    def start_crawler(self, sources: Path) -> str:
        """Returns its address, at which whatever starts after it will find PLG."""
        port = free_port()
        address = f"http://{HOST}:{port}"
        token = os.environ.get("PLG_API_TOKEN", "").strip() or secrets.token_urlsafe()
        os.environ.update(PLG_API_URL=address, PLG_API_TOKEN=token, PLG_PULL_SUCCESSES="true")
        # Another PLG's OAuth token must not go to this one. Empty, so that no `.env` fills them in.
        os.environ.update({name.upper(): "" for name in OAUTH_SETTINGS})
        arguments = ("serve", f"--sources={sources}", f"--port={port}")
        crawler = self.children.start(
            "crawler", "plg_crawler_assets.cli", *arguments, cwd=self._cwd
        )
        self.children.wait_until(crawler, lambda: answers(port, "/health"))
        return address

    def start_dagster(self, port: int) -> str:
        """Returns the UI's address, once it answers."""
        self._start_code_server()
        cwd, shared = self._dagster_home, ("--workspace=workspace.yaml", "--log-level=warning")
        self.children.start("Dagster daemon", _DEFS_MODULE, "daemon", "run", *shared, cwd=cwd)
        address = (f"--host={HOST}", f"--port={port}")
        ui = self.children.start("Dagster UI", "dagster_webserver", *address, *shared, cwd=cwd)
        self.children.wait_until(ui, lambda: answers(port, "/server_info"))
        return f"http://{HOST}:{port}"

    def materialise_all(self) -> None:
        self._prepare_home()
        self.children.wait_for_end(
            self.children.start("Dagster run", _DEFS_MODULE, "once", cwd=self._cwd)
        )

    def _start_code_server(self) -> None:
        """One for both the UI and the daemon: `dagster dev` would add two more processes."""
        self._prepare_home()
        port = free_port()
        server = self.children.start(
            "Dagster code server",
            *("dagster", "api", "grpc", f"--host={HOST}", f"--port={port}"),
            *(f"--module-name={_DEFS_MODULE}", "--empty-working-directory"),
            cwd=self._dagster_home,
        )
        location = {"grpc_server": {"host": HOST, "port": port, "location_name": _LOCATION}}
        (self._dagster_home / "workspace.yaml").write_text(json.dumps({"load_from": [location]}))
        self.children.wait_until(server, lambda: listens(port))

    def _prepare_home(self) -> None:
        self.children.wait_for_end(
            self.children.start("Dagster set-up", _DEFS_MODULE, "prepare", cwd=self._cwd)
        )
