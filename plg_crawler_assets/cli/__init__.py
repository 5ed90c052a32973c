"""The `plg-crawler` command."""

import atexit
import gc
import sys


def main() -> None:
    # Imports and large files make millions of objects and few cycles. Looking for some, and once
    # more at exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # httpx would import its own command line, with Click and Pygments: a tenth of our start.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from plg_crawler_assets.cli.app import run

    run()
