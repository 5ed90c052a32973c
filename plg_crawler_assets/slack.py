"""Posting to a Slack webhook, whose address is a secret.

This uses urllib, since httpx logs the address of every request.
"""

import http.client
import json
import urllib.error
import urllib.request

from pydantic import SecretStr

from plg_crawler_assets.domain.errors import SyncError

_TIMEOUT_SECONDS = 10


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the post into a GET, whose success would pass for delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(webhook: SecretStr, payload: dict[str, object]) -> None:
    """Returns only if Slack took it. An error's own words may hold the address, so none is kept."""
    body, headers = json.dumps(payload).encode(), {"Content-Type": "application/json"}
    try:
        request = urllib.request.Request(webhook.get_secret_value(), body, headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()
        return
    except urllib.error.HTTPError as error:
        error.close()
        cause = f"HTTP {error.code}"
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = getattr(error, "reason", None)
        cause = type(reason if isinstance(reason, Exception) else error).__name__
    raise SyncError(f"Slack did not take an alert ({cause}). Check PLG_SLACK_WEBHOOK_URL.")
