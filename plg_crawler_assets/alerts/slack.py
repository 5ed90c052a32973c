"""Posting to a Slack webhook, whose address is a secret."""

import json
import ssl
from urllib.request import getproxies, proxy_bypass

import httpx
from pydantic import SecretStr

from plg_crawler_assets.alerts.outbox import Alert, RefusedError
from plg_crawler_assets.domain.errors import SyncError

REFUSALS = (400, 403, 404, 410)  # the statuses that no later try would change
_REVOKED = "its webhook was revoked or removed"
_REASONS = {
    **dict.fromkeys((b"invalid_token", b"no_service", b"no_active_hooks"), _REVOKED),
    b"channel_is_archived": "its channel is archived",
    b"channel_not_found": "its channel was deleted",
    b"action_prohibited": "an administrator forbids posts to its channel",
}
_TIMEOUT = httpx.Timeout(10)
_SECTION_CHARACTERS = 3000  # Slack's limit


def send(webhook: SecretStr, sender: str, alert: Alert) -> None:
    post(webhook, slack_payload(alert, sender))


def slack_payload(alert: Alert, sender: str) -> dict[str, object]:
    """A cause may quote PLG, so it goes only in `plain_text`, where Slack makes no link or ping."""
    headline = f"{sender}: {alert.headline}"
    text = f"{headline} ({alert.time})\n{alert.body}"
    parts = (text[at:][:_SECTION_CHARACTERS] for at in range(0, len(text), _SECTION_CHARACTERS))
    blocks = [
        {"type": "section", "text": {"type": "plain_text", "text": part, "emoji": False}}
        for part in parts
    ]
    return {"text": headline, "blocks": blocks}


def post(webhook: SecretStr, payload: dict[str, object]) -> None:
    """Returns only if Slack took it. An error's own words may hold the address, so none is kept."""
    try:
        status, said = _send(httpx.URL(webhook.get_secret_value()), payload)
        if httpx.codes.is_success(status):
            return
        cause = f"HTTP {status}"
        if status in REFUSALS:
            raise RefusedError(
                f"Slack refuses alerts ({_REASONS.get(said, cause)}), so they are dropped."
                " Put a webhook that works in PLG_SLACK_WEBHOOK_URL."
            )
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        cause = type(_system_error(error) or error).__name__
    raise SyncError(f"Slack did not take an alert ({cause}). Check PLG_SLACK_WEBHOOK_URL.")


def _send(url: httpx.URL, payload: dict[str, object]) -> tuple[int, bytes]:
    """Through a bare transport, since httpx's client logs every address. It follows no redirect."""
    request = httpx.Request(
        "POST",
        url,
        content=json.dumps(payload),  # httpx's own `json=` fails on a lone surrogate
        headers={"Content-Type": "application/json", "User-Agent": "plg-crawler-assets"},
        extensions={"timeout": _TIMEOUT.as_dict(), "trace": _keep_reply_out_of_logs},
    )
    # The system's certificates, which include a company's own, in place of httpx's bundle.
    with httpx.HTTPTransport(ssl.create_default_context(), proxy=_proxy_for(url)) as transport:
        response = transport.handle_request(request)
        refused = response.status_code in REFUSALS
        return response.status_code, next(response.iter_raw(100), b"").strip() if refused else b""


def _proxy_for(url: httpx.URL) -> str | None:
    """What HTTP_PROXY, HTTPS_PROXY and NO_PROXY say. A bare transport does not read them."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _keep_reply_out_of_logs(event: str, details: dict[str, object]) -> None:
    """httpcore logs `details` at DEBUG next, and a redirect's headers may repeat the address."""
    if event.endswith((".complete", ".failed")):
        details.clear()


def _system_error(error: BaseException | None) -> BaseException | None:
    """The OSError behind it: httpx has one name for a refused connection and a bad certificate."""
    while error and not isinstance(error, OSError):
        error = error.__context__
    return error
