"""The `plg-crawler` command."""

import atexit
import gc
import sys


def main() -> None:
    # Imports make many objects and few cycles, so looking for some at the usual pace, and once more
    # at exit, takes a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A reply waits this long for a thread that prepares the next batch; the default is 5 ms.
    # The threads of `crawl` all compute, and would only lose time by taking turns more often.
    if sys.argv[1:2] != ["crawl"]:
        sys.setswitchinterval(0.0005)
    from plg_crawler_assets.cli.app import run

    run()
