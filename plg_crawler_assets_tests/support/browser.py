"""One headless Chromium for the whole test run, and a fresh page in it for each test."""

import pytest

from plg_crawler_assets_tests.support.servers import find_program, missing

TIMEOUT_MS = 120_000
OFFLINE = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import expect, sync_playwright  # most test runs need no browser

    chromium = find_program("chromium") or missing("Chromium", "apt-get install chromium")
    expect.set_options(timeout=TIMEOUT_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser,
    ):
        yield browser


@pytest.fixture
def ui_url(live_demo):
    """Where `page` looks. A test module that starts a UI of its own overrides this."""
    return live_demo.url


@pytest.fixture
def page(browser, ui_url):
    """With its own cookies and storage. `page.goto` takes a path."""
    with browser.new_context(base_url=ui_url, viewport={"width": 1500, "height": 950}) as context:
        context.set_default_timeout(TIMEOUT_MS)
        yield context.new_page()
