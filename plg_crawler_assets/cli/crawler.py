"""The bundled crawler's commands."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from plg_crawler_assets.cli.options import crawler_extra
from plg_crawler_assets.cli.terminal import fail, printable


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    sources: Annotated[
        Path, typer.Option(metavar="FILE", help="The TOML file of malls and schedules.")
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8700,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Run the bundled crawler: the PLG API, and the crawls that it is asked for."""
    with crawler_extra("serve"):
        from plg_crawler_assets.crawler import server
        from plg_crawler_assets.crawler.settings import CrawlerSettings
    log_to_stderr()
    try:
        server.serve(CrawlerSettings.load(), sources, host, port)
    except server.StartError as error:
        fail(str(error))


class _Printable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))

    def format(self, record: logging.LogRecord) -> str:
        """A traceback keeps its lines, but not the escape codes that its message may hold."""
        return "\n".join(map(printable, super().format(record).split("\n")))


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("plg_crawler_assets").setLevel(logging.INFO)
