"""The commands, put together. Each imports what it needs when called, so that it starts fast."""

import signal
import sys
from collections.abc import Callable

import typer

from plg_crawler_assets.cli import admin, audit, crawler, dev, inspect, running_crawler, sync
from plg_crawler_assets.cli.output import choose_log_format, escape_what_cannot_be_printed, fail
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.settings import SettingError, SharedSettings, load_env_file

app = typer.Typer(
    help="Keep the console's wishlist in step with the PLG crawler.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order of `--help`.
COMMANDS: dict[str, Callable[..., None]] = {
    "init": admin.init,
    "sync": sync.sync,
    "plg-api:sending-configs-to-crawler": sync.send_configs,
    "plg-api:sync-crawl-failed-from-crawler": sync.sync_failed_crawls,
    "status": inspect.status,
    "failures": inspect.failures,
    "plan": inspect.plan,
    "explain": inspect.explain,
    "doctor": inspect.doctor,
    "check-dialect": inspect.check_dialect,
    "audit": audit.audit,
    "retry": admin.retry,
    "resolve": admin.resolve,
    "pause": admin.pause,
    "resume": admin.resume,
    "import": admin.import_file,
    "up": dev.up,
    "demo": dev.demo,
    "serve": crawler.serve,
    "crawl": crawler.crawl,
    "try-source": crawler.try_source,
    "extract": crawler.extract,
    "export": crawler.export,
}
for name, function in COMMANDS.items():
    app.command(name)(function)


@app.callback()
def _before_any(context: typer.Context) -> None:
    # A reply waits this long for a thread that prepares the next batch; the default is 5 ms.
    # The threads of `crawl` all compute, and would only lose time by taking turns more often.
    if context.invoked_subcommand != "crawl":
        sys.setswitchinterval(0.0005)
    if context.invoked_subcommand not in ("up", "demo", "serve"):
        running_crawler.join(from_env_file=context.obj or ())


def run() -> None:
    # SIGTERM acts as Ctrl-C does, so that a pass stores what is in flight and frees its lease.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    escape_what_cannot_be_printed()
    try:
        from_env_file = load_env_file()
        # Apart from the token, which is for the command to find fault with.
        choose_log_format(SharedSettings.load(plg_api_token=None).plg_log_format)
        app(prog_name="plg-crawler", obj=from_env_file)
    except UsageError as error:
        fail(str(error), code=2)
    except (SettingError, SyncError) as error:
        fail(str(error))
