"""The passes. The assets and the command line both call these.

Each raises Skipped where its lease is held or syncing is paused, and SyncError where it cannot
begin. A pass that began but did not reach its end says why in its report's `problem`.
"""

from plg_crawler_assets.reconcile.failures import mark_rows, pull_failures, sync_failures
from plg_crawler_assets.reconcile.sending import (
    SendOptions,
    find_pending,
    send_pending,
    sync_configs,
)

__all__ = [
    "SendOptions",
    "find_pending",
    "mark_rows",
    "pull_failures",
    "send_pending",
    "sync_configs",
    "sync_failures",
]
