"""An operator's round of the Dagster UI, in headless Chromium."""

import os
import re
import subprocess
import sys

import dagster as dg
import pytest
from playwright.sync_api import expect

from plg_crawler_assets.cli.processes import answers
from plg_crawler_assets_tests.defs.runs import SEARCH
from plg_crawler_assets_tests.support.servers import free_port, wait_until
from plg_crawler_assets_tests.support.world import ERROR, SENT

BIG = 2**53 + 1
# With no daemon, nothing runs but what the test starts.
INSTANCE = """
telemetry: {enabled: false}
nux: {enabled: false}
run_coordinator: {module: dagster.core.run_coordinator, class: DefaultRunCoordinator}
"""


@pytest.fixture
def ui_url(small_world, tmp_path):
    (tmp_path / "dagster.yaml").write_text(INSTANCE)
    env = os.environ | small_world.env | {"DAGSTER_HOME": str(tmp_path), "PLG_STUCK_MINUTES": "0"}
    port = free_port()
    command = [sys.executable, "-m", "dagster_webserver", "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen([*command, "-m", "plg_crawler_assets.definitions"], env=env) as server:
        try:
            wait_until(lambda: server.poll() is not None or answers(port, "/server_info"), 120)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def materialise_everything(page, partition):
    page.goto("/asset-groups")
    expect(page.get_by_text("created_configs").first).to_be_visible()
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_text("Select a partition").click()
    page.get_by_text(partition, exact=True).filter(visible=True).last.click()
    page.get_by_text("Launch runs to").click()  # closes the list
    page.get_by_role("button", name=re.compile("Launch (1 )?run")).click()


def launch(page, job, config):
    page.goto(f"/locations/plg_crawler_assets.definitions/jobs/{job}/playground")
    page.locator(".CodeMirror").first.evaluate("(e, text) => e.CodeMirror.setValue(text)", config)
    page.get_by_role("button", name="Launch Run").click()
    expect(page.get_by_text("RUN_SUCCESS")).to_be_visible()


def expect_check(page, name, result):
    """In the list, which shows only results that Dagster takes to be current."""
    page.goto(f"/assets/sync_health?view=checks&checkDetail={name}")
    page.get_by_placeholder("Filter checks").fill(name)
    expect(page.locator("body")).to_contain_text(re.compile(rf"{name}\s*{result}"))


def test_an_operator_finds_a_stuck_row_and_retries_it(small_world, plg, page, tmp_path):
    keyword, check = "[緑茶](http://x) <b>", f"{SEARCH}_no_rows_are_stuck"
    small_world.add(BIG, keyword=keyword)
    plg.refuses = lambda config: "no **such** mall"

    materialise_everything(page, SEARCH)
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        wait_until(lambda: any(run.is_finished for run in instance.get_runs()), 120, "the run")
    assert small_world.row(BIG).sending_status == ERROR
    expect_check(page, check, "Failed")
    for text in (str(BIG), keyword, "no **such** mall"):
        expect(page.get_by_role("cell", name=text, exact=True)).to_be_visible()

    plg.refuses = lambda config: None
    config = f"data_type: {SEARCH}, row_ids: [{BIG}]"
    launch(page, "retry", f"ops: {{retry_rows: {{config: {{{config}}}}}}}")
    assert small_world.row(BIG).sending_status == SENT
    expect_check(page, check, "Succeeded")
