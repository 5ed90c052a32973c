"""The `plg-crawler` command. Commands import what they need when called, so that it starts fast."""

import typer

from plg_crawler_assets.cli.terminal import fail
from plg_crawler_assets.settings import SettingError, load_env_file

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _describe() -> None:
    """Keep the console's wishlist in step with the PLG crawler."""


def main() -> None:
    load_env_file()
    try:
        app(prog_name="plg-crawler")
    except SettingError as error:
        fail(str(error))
