"""The passes. The assets and the command line both call these.

Each raises Skipped where its lease is held or syncing is paused, and SyncError where it cannot
begin. A pass that began but did not reach its end says why in its report's `problem`.
"""
