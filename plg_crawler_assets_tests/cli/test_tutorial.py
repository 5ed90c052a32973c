"""The tutorial's path: a CSV of addresses, `import`, `up`, and what the UI then shows."""

import json
import re

import dagster as dg
import httpx
import pytest
from playwright.sync_api import expect

from plg_crawler_assets.defs.run_status import last_materialisation
from plg_crawler_assets_tests.cli.test_up import run
from plg_crawler_assets_tests.crawler.site import Site, in_sequence, reply
from plg_crawler_assets_tests.support.demo import (
    query,
    running,
    spare_first_runs,
    wait_for_no_processes,
)
from plg_crawler_assets_tests.support.servers import wait_until

NAME = "Tea ``` <img src=x> [a](b)"
TOKEN = "s3cret"


def tea(price):
    offer = {"price": price, "priceCurrency": "USD"}
    product = json.dumps({"@type": "Product", "name": NAME, "offers": offer})
    return reply(f'<script type="application/ld+json">{product}</script>')


def address_after(words, up):
    line = next(line for line in up.stdout if line.startswith(words))
    return re.search(r"http://[^/\s]+", line)[0]


def crawl_again(crawler):
    """In place of waiting for tomorrow."""
    first = "SELECT job_id FROM crawler_records"
    wait_until(lambda: query(".plg/crawler.db", first), 240, "the first crawl")
    [(job_id,)] = query(".plg/crawler.db", first)
    headers = {"Authorization": f"Bearer {TOKEN}"}
    httpx.post(f"{crawler}/api/v1/jobs/{job_id}/run", headers=headers).raise_for_status()


def has_shown(instance, asset, **figures):
    last = last_materialisation(instance, dg.AssetKey(asset), "product")
    return last and all(last.metadata[name].value == figures[name] for name in figures)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_import_and_up_show_prices_what_changed_and_what_broke(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("PLG_API_TOKEN", TOKEN)
    with Site() as site:
        site.pages |= {"/tea": in_sequence(tea("4.50"), tea("3.60")), "/about": "<h1>About us</h1>"}
        addresses = (f"{site.url}/{path}\n" for path in ("tea", "about", "gone"))
        (tmp_path / "products.csv").write_text("".join(["url\n", *addresses]))
        added = run(
            "import", "products.csv", "--data-type=product", "--mall-id=1", "--schedule-id=1"
        )
        assert added.returncode == 0, added.stderr

        spare_first_runs("update", "audit")
        with running("up", "--port=0", until="The sources file is") as (up, _):
            # The one step that a shop with a public address does not need. Dagster is yet to start.
            starter, edited = tmp_path / ".plg/sources.toml", tmp_path / "edited.toml"
            edited.write_text(starter.read_text().replace("[]", f'["{site.host}"]'))
            edited.replace(starter)
            crawler = address_after("The bundled crawler is at", up)
            ui = address_after("The Dagster UI is at", up)
            crawl_again(crawler)
            with dg.DagsterInstance.from_config(str(tmp_path / ".plg/dagster")) as instance:
                wait_until(lambda: has_shown(instance, "result_changes", changes_in_a_day=1), 420)
                wait_until(lambda: has_shown(instance, "failing_crawls", rows=2), 420)
            with browser.new_context(
                base_url=ui, viewport={"width": 1500, "height": 950}
            ) as context:
                look(context.new_page())
            up.kill()
            wait_for_no_processes(up)


def look(page):
    def open_asset(name, *cells):
        page.goto(f"/assets/{name}?view=partitions&partition=product", timeout=120_000)
        for text in cells:
            expect(page.get_by_role("cell", name=text, exact=True)).to_be_visible()

    open_asset("latest_results", NAME, "3.6", "USD")
    expect(page.get_by_text(f"price of {NAME}")).to_be_visible()
    expect(page.get_by_alt_text("chart")).to_have_js_property("naturalWidth", 464)
    open_asset("result_changes", "price", "4.5", "3.6")
    open_asset("failing_crawls", "HTTP 404", "fields missing: the page holds no product")
