"""The `plg-crawler` command."""

import atexit
import gc


def main() -> None:
    # Imports and large files make millions of objects and few cycles. Looking for some, and once
    # more at exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from plg_crawler_assets.cli.app import run

    run()
