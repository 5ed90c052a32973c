"""Starting the crawler, and serving until a signal stops it."""

import contextlib
import errno
import logging
import os
import signal
import socket
from pathlib import Path

import uvicorn

from plg_crawler_assets.crawler.app import build_app
from plg_crawler_assets.crawler.clock import Clock
from plg_crawler_assets.crawler.settings import CrawlerSettings
from plg_crawler_assets.crawler.sources.file import SourcesError, SourcesFile
from plg_crawler_assets.crawler.store.database import Database, StoreDownError, database_url
from plg_crawler_assets.crawler.store.migrations import migrate

log = logging.getLogger(__name__)


class StartError(Exception):
    """The crawler could not start, and has changed nothing."""


def serve(settings: CrawlerSettings, sources_path: Path, host: str, port: int) -> None:
    """The database is touched last, so that any other fault leaves it as it was."""
    # The index's client logs each failure with a traceback, and whole documents when debugging.
    logging.getLogger("opensearch").setLevel(logging.CRITICAL)
    try:
        sources = SourcesFile(sources_path)
    except SourcesError as error:
        raise StartError(str(error)) from None
    with contextlib.closing(Database(database_url(settings))) as database:
        config = uvicorn.Config(
            build_app(settings, sources, database, Clock()),
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=3,
        )
        server = uvicorn.Server(config)
        # Uvicorn raises the signal again after its shutdown; with this handler, we exit with 0.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
        with _listen(host, port) as listener:
            _prepare(database, settings)
            shown = f"[{host}]" if ":" in host else host
            log.info("The crawler is at http://%s:%d", shown, listener.getsockname()[1])
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise StartError(f"--host={host} is not an address of this machine.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartError(f"port {port} is in use; choose another with --port.") from None
        cause = os.strerror(error.errno or 0)
        raise StartError(f"cannot listen on {host}, port {port}: {cause}.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _prepare(database: Database, settings: CrawlerSettings) -> None:
    try:
        migrate(database)
    except StoreDownError as error:
        setting = "CRAWLER_DATABASE_URL" if settings.crawler_database_url else "under PLG_HOME"
        raise StartError(f"cannot use the crawler's database ({setting}): {error}.") from None
