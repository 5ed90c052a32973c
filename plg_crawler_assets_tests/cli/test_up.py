import contextlib
import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from plg_crawler_assets.console_db.schema import VERSION_TABLE
from plg_crawler_assets.demo.setup import sample_sources
from plg_crawler_assets_tests.support.world import COMMAND

PRODUCTS = "summary_wishlist_products"


def run(*arguments, **settings):
    return subprocess.run(
        [*COMMAND, *arguments], env=os.environ | settings, capture_output=True, text=True
    )


def query(database, statement):
    with contextlib.closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        return connection.execute(statement).fetchall()


def eventually(check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def processes_of(command):
    """The command leads a session, which everything that it starts inherits."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            line = (folder / "cmdline").read_text()
            if line and os.getsid(int(folder.name)) == command.pid:
                found[int(folder.name)] = line
    return found


@contextlib.contextmanager
def running(*arguments, until="The Dagster UI is at"):
    """Yields the process and the line that it was awaited by."""
    if not Path("/proc/self").exists():
        pytest.skip("finding a command's processes needs /proc")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *arguments], start_new_session=True, **pipes) as command:
        try:
            line = next((line for line in command.stdout if line.startswith(until)), None)
            assert line, command.stderr.read()
            yield command, line
        finally:
            command.kill()


@pytest.mark.parametrize("command", ["up", "demo"])
def test_a_port_in_use_is_named_and_nothing_is_made(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run(command, f"--port={port}")
    assert result.returncode == 1
    assert result.stderr == f"error: Port {port} is in use; choose another with --port.\n"
    assert list(tmp_path.iterdir()) == []


def test_up_with_no_plg_says_what_to_set_and_makes_nothing(tmp_path):
    result = run("up", "--port=0")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "PLG_API_URL" in result.stderr


def test_up_leaves_a_real_consoles_init_to_its_operator(small_world):
    small_world.sql("DROP TABLE " + VERSION_TABLE)
    result = small_world.run("up", "--port=0")
    assert result.returncode == 1
    assert "run `plg-crawler init`" in result.stderr


@pytest.mark.slow
def test_demo_once_runs_twice_and_ignores_the_settings_of_real_systems(plg, tmp_path):
    real = {**plg.env, "GB_CONSOLE_URL": f"sqlite:///{tmp_path}/real.db", "HTTP_PROXY": plg.url}
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in real.items()))
    database = tmp_path / ".plg/demo/console.db"

    first = run("demo", "--once", GB_SENDING_CODES="nonsense")
    assert first.returncode == 0, first.stderr
    assert re.search(r"product +12 +12 Sent +2 Error, 10 Success", first.stdout)

    query(database, f"UPDATE {PRODUCTS} SET input = '2000000000053' WHERE input = '2000000004044'")
    second = run("demo", "--once")
    assert second.returncode == 0, second.stderr
    for data_type in ("product", "reviews"):
        assert re.search(rf"{data_type} +12 +12 Sent +1 Error, 11 Success", second.stdout)
    assert (plg.calls, (tmp_path / "real.db").exists()) == ([], False)


@pytest.mark.slow
def test_the_live_demo_creates_a_new_rows_config_and_sigterm_ends_all_of_it(tmp_path):
    database = tmp_path / ".plg/demo/console.db"
    waiting = f"SELECT id FROM {PRODUCTS} WHERE crawl_config_id IS NULL"
    with running("demo", "--port=0") as (demo, line):
        assert httpx.get(re.search(r"http://\S+", line)[0]).status_code == 200
        eventually(lambda: not query(database, waiting))
        columns = "(input, input_type, mall_id) VALUES ('2000000000053', 'jan', 1)"
        query(database, f"INSERT INTO {PRODUCTS} {columns}")
        eventually(lambda: not query(database, waiting))
        assert "is in use" in run("demo", "--once").stderr

        demo.terminate()
        assert demo.wait(60) == 0
        eventually(lambda: not processes_of(demo))


@pytest.mark.slow
def test_up_wires_dagster_to_its_crawler_and_stops_when_that_dies(plg, tmp_path):
    (tmp_path / ".env").write_text(f"PLG_API_URL={plg.url}\nGB_CONSOLE_URL=sqlite:///own.db\n")
    (tmp_path / "sources.toml").write_text(sample_sources(urlsplit(plg.url).port))
    assert run("init", "--create-console-tables").returncode == 0
    # Inactive, so that the crawler fetches nothing.
    columns = "(input, input_type, mall_id, status) VALUES ('2000000000053', 'jan', 1, 0)"
    query("own.db", f"INSERT INTO {PRODUCTS} {columns}")
    with running("up", "--sources=sources.toml", "--port=0") as (up, _):
        eventually(lambda: query("own.db", f"SELECT id FROM {PRODUCTS} WHERE crawl_config_id > 0"))
        assert plg.calls == []

        (crawler,) = (pid for pid, line in processes_of(up).items() if "\0serve\0" in line)
        os.kill(crawler, signal.SIGKILL)
        assert up.wait(60) == 1
        assert "The crawler stopped: it was killed by signal 9." in up.stderr.read()
        eventually(lambda: not processes_of(up))


@pytest.mark.slow
def test_nothing_outlives_a_demo_that_is_killed():
    with running("demo", "--port=0", until="Starting Dagster") as (demo, _):
        assert len(processes_of(demo)) > 3
        demo.kill()
        eventually(lambda: not processes_of(demo))


@pytest.mark.slow
def test_a_part_that_cannot_start_is_named_with_its_cause(plg):
    result = run("up", "--port=0", PLG_CREATE_CRON="often", **plg.env)
    assert result.returncode == 1
    assert "The Dagster code server stopped: PLG_CREATE_CRON is not valid" in result.stderr
