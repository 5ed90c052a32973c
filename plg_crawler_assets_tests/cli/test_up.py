import os
import re
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest

from plg_crawler_assets.console_db.schema import VERSION_TABLE
from plg_crawler_assets.demo.setup import sample_sources
from plg_crawler_assets_tests.support.demo import (
    processes_of,
    query,
    running,
    spare_first_runs,
    wait_for_no_processes,
)
from plg_crawler_assets_tests.support.servers import wait_until
from plg_crawler_assets_tests.support.world import COMMAND

PRODUCTS = "summary_wishlist_products"


def run(*arguments, **settings):
    return subprocess.run(
        [*COMMAND, *arguments], env=os.environ | settings, capture_output=True, text=True
    )


@pytest.mark.parametrize("command", ["up", "demo"])
def test_a_port_in_use_is_named_and_nothing_is_made(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(command, f"--port={port}")
    assert result.returncode == 1
    assert result.stderr == f"error: Port {port} is in use; choose another with --port.\n"
    assert list(tmp_path.iterdir()) == []


def test_up_with_a_shared_console_and_no_plg_says_what_to_set_and_makes_nothing(tmp_path):
    result = run("up", "--port=0", GB_CONSOLE_URL=f"postgresql:///console?host={tmp_path}")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "PLG_API_URL" in result.stderr


def test_up_leaves_a_real_consoles_init_to_its_operator(small_world):
    small_world.sql("DROP TABLE " + VERSION_TABLE)
    result = small_world.run("up", "--port=0")
    assert result.returncode == 1
    assert "run `plg-crawler init`" in result.stderr


@pytest.mark.slow
@pytest.mark.exhaustive
def test_demo_once_runs_twice_and_ignores_the_settings_of_real_systems(plg, tmp_path):
    real = {**plg.env, "GB_CONSOLE_URL": f"sqlite:///{tmp_path}/real.db", "HTTP_PROXY": plg.url}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in real.items()))
    database = tmp_path / ".plg/demo/console.db"

    first = run("demo", "--once", GB_SENDING_CODES="nonsense")
    assert first.returncode == 0, first.stderr
    assert re.search(r"product +12 +12 Sent +2 Error, 10 Success", first.stdout)
    recovered = run("explain", "reviews", "7", GB_CONSOLE_URL=f"sqlite:///{database}").stdout
    assert all(words in recovered for words in ("HTTP 403", "recovery", "Success")), recovered

    query(database, f"UPDATE {PRODUCTS} SET input = '2000000000053' WHERE input = '2000000004044'")
    second = run("demo", "--once")
    assert second.returncode == 0, second.stderr
    for data_type in ("product", "reviews"):
        assert re.search(rf"{data_type} +12 +12 Sent +1 Error, 11 Success", second.stdout)
    assert (plg.calls, (tmp_path / "real.db").exists()) == ([], False)


def test_the_live_demos_ui_answers(live_demo):
    assert httpx.get(f"{live_demo.url}/asset-groups", timeout=60).status_code == 200


def test_the_live_demo_creates_a_new_rows_config(live_demo):
    waiting = f"SELECT id FROM {PRODUCTS} WHERE crawl_config_id IS NULL"
    wait_until(lambda: not live_demo.query(waiting), 120, "the sample rows' configs")
    columns = "(input, input_type, mall_id) VALUES ('2000000000053', 'jan', 1)"
    live_demo.query(f"INSERT INTO {PRODUCTS} {columns}")
    wait_until(lambda: not live_demo.query(waiting), 120, "the new row's config")


def test_a_second_demo_in_the_same_folder_is_refused(live_demo, monkeypatch):
    monkeypatch.chdir(live_demo.folder)
    assert "is in use" in run("demo", "--once").stderr


@pytest.mark.slow
@pytest.mark.exhaustive
def test_up_wires_dagster_to_its_crawler_and_stops_when_that_dies(plg, tmp_path):
    (tmp_path / ".env").write_text(f"PLG_API_URL={plg.url}\nGB_CONSOLE_URL=sqlite:///own.db\n")
    (tmp_path / "sources.toml").write_text(sample_sources(urlsplit(plg.url).port))
    assert run("init", "--create-console-tables").returncode == 0
    # Inactive, so that the crawler fetches nothing.
    columns = "(input, input_type, mall_id, status) VALUES ('2000000000053', 'jan', 1, 0)"
    query("own.db", f"INSERT INTO {PRODUCTS} {columns}")
    spare_first_runs("update", "pull", "audit")
    with running("up", "--sources=sources.toml", "--port=0") as (up, _):
        sent = f"SELECT id FROM {PRODUCTS} WHERE crawl_config_id > 0"
        wait_until(lambda: query("own.db", sent), 120, "the row's config")
        assert plg.calls == []

        (crawler,) = (pid for pid, line in processes_of(up).items() if "\0serve\0" in line)
        os.kill(crawler, signal.SIGKILL)
        assert up.wait(60) == 1
        assert "The crawler stopped: it was killed by signal 9." in up.stderr.read()
        wait_for_no_processes(up)


@pytest.mark.slow
def test_nothing_outlives_a_demo_that_is_killed():
    with running("demo", "--port=0", until="Starting Dagster") as (demo, _):
        assert len(processes_of(demo)) > 3
        demo.kill()
        wait_for_no_processes(demo)


@pytest.mark.slow
def test_a_part_that_cannot_start_is_named_with_its_cause(plg):
    result = run("up", "--port=0", PLG_CREATE_CRON="often", **plg.env)
    assert result.returncode == 1
    assert "The Dagster set-up stopped: PLG_CREATE_CRON is not valid" in result.stderr
