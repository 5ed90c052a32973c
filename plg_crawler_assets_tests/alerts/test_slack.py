import logging

import pytest
from pydantic import SecretStr

from plg_crawler_assets.alerts.slack import post
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets_tests.support.servers import free_port
from plg_crawler_assets_tests.support.slack import SECRET, FakeSlack

HELLO = {"text": "こんにちは \udc80"}


@pytest.fixture
def slack():
    with FakeSlack() as server:
        yield server


def test_a_post_that_is_taken_leaves_the_address_in_no_log(slack, caplog):
    caplog.set_level(logging.DEBUG)

    post(SecretStr(slack.url), HELLO)

    assert slack.posts == [HELLO]
    assert "receive_response_headers.complete" in caplog.text
    assert SECRET not in caplog.text


def test_a_refused_connection_is_named():
    with pytest.raises(SyncError, match="ConnectionRefusedError"):
        post(SecretStr(f"http://127.0.0.1:{free_port()}/services/{SECRET}"), HELLO)


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_post_goes_through_the_environments_proxy(slack, monkeypatch, caplog, scheme):
    caplog.set_level(logging.DEBUG)
    with FakeSlack() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"{scheme}127.0.0.1:{proxy.server_port}")
        post(SecretStr(slack.url), HELLO)
        assert (proxy.posts, slack.posts) == ([HELLO], [])

        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        post(SecretStr(slack.url), HELLO)
        assert (proxy.posts, slack.posts) == ([HELLO], [HELLO])
    assert SECRET not in caplog.text
