"""Noticing a Dagster daemon whose process lives, but which does nothing.

The daemon is what applies freshness policies, and the UI calls it healthy until its last heartbeat
is half an hour old. No setting shortens that, but with no heartbeat stored the UI warns at once.
"""

import time
from collections.abc import Callable

import httpx

_QUERY = "{ instance { daemonHealth { allDaemonStatuses { lastHeartbeatTime } } } }"
_SECONDS_BETWEEN_LOOKS = 30  # as between heartbeats
_SILENT_LOOKS = 4  # looks are counted, not time, which also passes while a laptop sleeps


class Heartbeats:
    def __init__(self, ui_url: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._ui_url, self._clock = ui_url, clock
        self._looked_at = clock()
        self._newest: float | None = None
        self._silent_looks = 0

    def have_stopped(self) -> bool:
        """Whether the UI has shown the same heartbeats for two minutes. Call it at any rate."""
        if self._clock() - self._looked_at < _SECONDS_BETWEEN_LOOKS:
            return False
        self._looked_at = self._clock()
        if (newest := self._read_newest()) is None:
            return False
        self._silent_looks = self._silent_looks + 1 if newest == self._newest else 0
        self._newest = newest
        return self._silent_looks >= _SILENT_LOOKS

    def _read_newest(self) -> float | None:
        """None if none is stored, or if the UI does not say."""
        url, body = f"{self._ui_url}/graphql", {"query": _QUERY}
        try:
            # Plain HTTP, so each look is spared loading certificates.
            reply = httpx.post(url, json=body, timeout=10, trust_env=False, verify=False).json()
            statuses = reply["data"]["instance"]["daemonHealth"]["allDaemonStatuses"]
        except (httpx.HTTPError, ValueError, KeyError, TypeError):
            return None
        return max(filter(None, (each["lastHeartbeatTime"] for each in statuses)), default=None)
