"""The commands, put together. Each imports what it needs when called, so that it starts fast."""

import signal

import typer

from plg_crawler_assets.cli import (
    actions,
    crawl,
    crawler,
    doctor,
    explain,
    importing,
    ledger,
    plan,
    records,
    status,
    sync,
    up,
)
from plg_crawler_assets.cli.terminal import escape_what_cannot_be_printed, fail
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.settings import SettingError, load_env_file

app = typer.Typer(
    help="Keep the console's wishlist in step with the PLG crawler.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in (
    ledger,
    sync,
    status,
    plan,
    explain,
    doctor,
    actions,
    importing,
    up,
    crawler,
    crawl,
    records,
):
    group.register(app)


def run() -> None:
    # SIGTERM acts as Ctrl-C does, so that a pass stores what is in flight and frees its lease.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    escape_what_cannot_be_printed()
    load_env_file()
    try:
        app(prog_name="plg-crawler")
    except UsageError as error:
        fail(str(error), code=2)
    except (SettingError, SyncError) as error:
        fail(str(error))
