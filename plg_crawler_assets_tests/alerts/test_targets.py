"""Delivery, to a real SMTP server and to webhooks."""

import email.policy
import logging
import socket

import pytest
from aiosmtpd.controller import Controller

from plg_crawler_assets.alerts.outbox import MAX_UNSENT, Alert, Outbox, deliver
from plg_crawler_assets.alerts.targets import alert_targets
from plg_crawler_assets.settings import SettingError, Settings
from plg_crawler_assets_tests.support.servers import free_port
from plg_crawler_assets_tests.support.slack import SECRET, FakeSlack


@pytest.fixture
def slack():
    with FakeSlack() as server:
        yield server


@pytest.fixture
def webhook():
    with FakeSlack() as server:
        server.apprise_url = server.url.replace("http://", "json://")
        yield server


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


def targets(*urls, slack=None):
    webhook = slack and slack.url
    return alert_targets(
        Settings.load(plg_alert_urls=" ".join(urls), plg_slack_webhook_url=webhook)
    )


def alert(line):
    return Alert(headline="Runs are failing", lines=[str(line)], at=0)


def first_lines(webhook):
    return [post["message"].splitlines()[0] for post in webhook.posts]


def test_mail_a_webhook_and_slack_get_one_alert_as_text_and_no_log_has_a_secret(
    slack, webhook, caplog
):
    caplog.set_level(1)
    caplog.set_level(logging.ERROR, "mail.log")  # the server's own
    caplog.handler.setLevel(1)
    outbox = Outbox(unsent=[alert("緑茶 <b>x</b> @everyone [y](https://evil.example) \udc80")])
    server = Controller(mailbox := Mailbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    try:
        mail = f"mailto://127.0.0.1:{server.port}?from=plg@example.com&to={SECRET}@example.com"
        delivery = deliver(outbox, targets(mail, webhook.apprise_url, slack=slack))
    finally:
        server.stop()

    assert (delivery.problems, outbox.unsent) == ([], [])
    (message,), (post,) = mailbox, webhook.posts
    assert message["Subject"] == post["title"] == "PLG sync (gb_console): Runs are failing"
    for text in (message.get_body().get_content(), post["message"]):
        assert "緑茶" in text
        assert not any(markup in text for markup in ("<b>", "@everyone", "https://evil"))
    assert "緑茶" in slack.texts[0]
    assert SECRET not in f"{caplog.text} {delivery}"


@pytest.mark.parametrize("status", [500, 302, None])
def test_a_target_that_is_down_gets_what_it_missed_and_the_others_nothing_twice(
    slack, webhook, status, caplog
):
    caplog.set_level(1)
    both, outbox = targets(webhook.apprise_url, slack=slack), Outbox()
    webhook.status = status
    for line in "ab":
        outbox.unsent.append(alert(line))
        delivery = deliver(outbox, both)
    assert "JSON (number 1 in PLG_ALERT_URLS) did not take an alert" in str(delivery)
    assert SECRET not in f"{caplog.text} {delivery} {outbox.model_dump_json()}"

    webhook.status = 200
    deliver(outbox, both)
    assert (first_lines(webhook), len(slack.posts), outbox.unsent) == (["a", "b"], 2, [])


def test_a_target_that_is_down_for_long_keeps_the_newest_and_leaves_room(slack, webhook):
    webhook.status, both = 500, targets(webhook.apprise_url, slack=slack)
    outbox = Outbox(unsent=[alert(n) for n in range(MAX_UNSENT + 2)])
    for told in outbox.unsent[:-1]:
        told.done_with.append("Slack")
    deliver(outbox, both)
    assert (len(slack.posts), outbox.has_room) == (1, True)
    assert [each.lines for each in outbox.unsent] == [[str(n + 2)] for n in range(MAX_UNSENT)]


def test_a_target_that_never_answers_is_left_behind(webhook):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hanging = f"json://127.0.0.1:{silent.getsockname()[1]}/?rto=60"
        outbox = Outbox(unsent=[alert("a")])
        delivery = deliver(outbox, targets(hanging, webhook.apprise_url), seconds=0.2)
        assert "JSON (number 1 in PLG_ALERT_URLS) did not answer in time." in delivery.problems
    assert len(outbox.unsent) == 1
    deliver(outbox, targets(hanging, webhook.apprise_url))
    assert first_lines(webhook)[:1] == ["a"]


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (410, b"channel_is_archived", "channel is archived"),
        (403, b"invalid_token", "revoked"),
        (404, b"no_service", "revoked"),
        (404, f"<html>{SECRET}".encode(), "HTTP 404"),
    ],
)
def test_slacks_refusal_is_said_once_and_holds_nothing_up(slack, webhook, status, body, words):
    both, outbox = targets(webhook.apprise_url, slack=slack), Outbox()
    slack.status, slack.body, problems = status, body, []
    for line in "ab":
        outbox.unsent.append(alert(line))
        problems += deliver(outbox, both).problems
    (problem,) = problems
    assert (words in problem, SECRET in problem) == (True, False)
    assert (first_lines(webhook), outbox.unsent) == (["a", problem, "b"], [])

    slack.status = 200
    outbox.unsent.append(alert("c"))
    deliver(outbox, both)
    assert ([text[-1] for text in slack.texts], outbox.refusing) == (["c"], [])


def test_another_services_refusal_is_not_tried_again(webhook):
    webhook.status, outbox = 404, Outbox(unsent=[alert("a")])
    delivery = deliver(outbox, targets(webhook.apprise_url))
    assert ("refuses alerts (HTTP 404)" in str(delivery), outbox.unsent) == (True, [])


@pytest.mark.parametrize("url", [SECRET, f"nosuch://{SECRET}", f"discord://{SECRET}"])
def test_a_wrong_url_is_refused_by_its_place_and_not_shown(url, caplog):
    caplog.set_level(1)
    with pytest.raises(SettingError, match=r"PLG_ALERT_URLS .* number 2") as raised:
        targets("json://127.0.0.1", url)
    assert SECRET not in f"{raised.value} {caplog.text}"
