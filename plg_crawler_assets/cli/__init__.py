"""The `plg-crawler` command."""

import atexit
import gc


def main() -> None:
    # Imports make many objects and few cycles, so looking for some at the usual pace, and once more
    # at exit, takes a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from plg_crawler_assets.cli.app import run

    run()
