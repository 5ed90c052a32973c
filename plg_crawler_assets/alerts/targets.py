"""Where alerts go: Slack's webhook, and any service that Apprise knows."""

import contextlib
import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial

from plg_crawler_assets.alerts import slack
from plg_crawler_assets.alerts.outbox import Alert, RefusedError, Target, as_text
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.settings import SettingError, Settings

_LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
_STATUS = re.compile(r"\berror=([0-9]{3})\b")  # how Apprise's services log a reply's status
_withheld: ContextVar[list[str] | None] = ContextVar("withheld", default=None)


def alert_targets(settings: Settings) -> list[Target]:
    """Connects to nothing. Raises SettingError for a URL that Apprise cannot use."""
    sender = as_text(f"PLG sync ({settings.plg_reference_prefix})")
    urls = settings.plg_alert_urls.get_secret_value().split() if settings.plg_alert_urls else []
    targets = [_apprise_target(url, place, sender) for place, url in enumerate(urls, 1)]
    if webhook := settings.plg_slack_webhook_url:
        targets.insert(0, Target("Slack", partial(slack.send, webhook, sender)))
    return targets


def _apprise_target(url: str, place: int, sender: str) -> Target:
    import apprise  # half a second, which only those who use it should pay

    # A redirect would be followed with a GET, whose 200 would pass for delivery.
    asset = apprise.AppriseAsset(async_mode=False, http_redirects=False)
    with _logs_withheld():
        service = apprise.Apprise.instantiate(url, asset)
    if service is None:
        raise SettingError(
            f"PLG_ALERT_URLS is not valid: Apprise cannot use its URL number {place}."
            " `apprise --details` lists the forms that it takes."
        )
    if "overflow=" not in url:
        service.overflow_mode = apprise.OverflowMode.SPLIT  # or a long alert would be refused
    name = f"{service.service_name} (number {place} in PLG_ALERT_URLS)"

    def send(alert: Alert) -> None:
        with _logs_withheld() as logged:
            taken = apprise.Apprise(service, asset).notify(
                title=_without_mentions(f"{sender}: {alert.headline}"),
                body=_without_mentions(f"{alert.body}\n{alert.time}"),
                body_format=apprise.NotifyFormat.TEXT,
                notify_type="success" if alert.good_news else "failure",
            )
        if not taken:
            status = _STATUS.search(" ".join(logged))
            if status and int(status[1]) in slack.REFUSALS:
                raise RefusedError(f"{name} refuses alerts (HTTP {status[1]}). Check that URL.")
            cause = f" (HTTP {status[1]})" if status else ""
            raise SyncError(f"{name} did not take an alert{cause}.")

    return Target(name, send)


def _without_mentions(text: str) -> str:
    """Discord and its like act on @everyone even in plain text."""
    return text.replace("@", "＠")


@contextlib.contextmanager
def _logs_withheld() -> Iterator[list[str]]:
    """Apprise and its HTTP libraries log addresses. Yields what they would have logged for us."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in _LIBRARIES:
            logging.getLogger(name).addFilter(_is_not_ours)
    lines: list[str] = []
    token = _withheld.set(lines)
    try:
        yield lines
    finally:
        _withheld.reset(token)


def _is_not_ours(record: logging.LogRecord) -> bool:
    if (lines := _withheld.get()) is not None and record.levelno >= logging.WARNING:
        lines.append(record.getMessage())
    return lines is None
