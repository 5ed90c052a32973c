import json
import subprocess
import sys
from pathlib import Path

import pytest

from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.domain.data_types import DATA_TYPES, PRODUCT, SEARCH_QUERY
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets_tests.support.plg import TOKEN, Reply
from plg_crawler_assets_tests.support.servers import free_port
from plg_crawler_assets_tests.support.world import CRAWL_ERROR, SENT

SEND, PULL = "plg-api:sending-configs-to-crawler", "plg-api:sync-crawl-failed-from-crawler"


def test_sync_does_all_types_and_status_shows_it(small_world, command):
    for data_type in DATA_TYPES:
        small_world.add_many([1, 2], data_type)
    before = json.loads(command("status", "--json", **small_world.env).stdout)

    assert command("sync", **small_world.env).returncode == 0

    after = json.loads(command("status", "--json", **small_world.env).stdout)
    assert (before["reviews"]["pending_create"], after["reviews"]["pending_create"]) == (2, 0)
    assert after["reviews"]["sending_status"] == {"Sent": 2}
    assert "2 Crawling" in command("status", **small_world.env).stdout
    small_world.assert_promise()


def test_the_original_commands_take_their_original_flags(small_world, command):
    world = small_world
    world.add_many(range(1, 6), PRODUCT)

    created = command(SEND, "--mode=create", "--data-type=SummaryProduct", "--limit=2", **world.env)
    assert (created.returncode, created.stdout) == (0, "product create: 5 created\n")
    assert sorted(len(call.configs) for call in world.plg.calls) == [1, 2, 2]

    world.edit(1, PRODUCT, input="other")
    assert "1 updated" in command(SEND, "--mode=update", "--data-type=PRODUCT", **world.env).stdout

    for row_id in (2, 3):
        world.plg.report(world.row(row_id, PRODUCT).crawl_config_id)
    assert command(PULL, "--data-type=summaryproduct", "--limit=1", **world.env).returncode == 0
    assert world.having(PRODUCT, crawl_status=CRAWL_ERROR) == [2, 3]
    assert [call.query["offset"] for call in world.plg.calls[-2:]] == ["0", "1"]


def test_max_rows_is_a_total_over_all_types(small_world, command):
    for data_type in DATA_TYPES:
        small_world.add_many([1, 2], data_type)

    assert command("sync", "--max-rows=3", **small_world.env).returncode == 0
    assert len(small_world.plg.sent) == 3


def test_refused_rows_are_shown_as_text_and_are_no_failure(small_world, command):
    small_world.add(1)
    small_world.plg.refuses = lambda config: f"\x1b[2J[red]no\n{TOKEN}"

    done = command("sync", **small_world.env)

    assert done.returncode == 0
    assert "  row 1: \\x1b[2J[red]no\\n***\n" in done.stdout


@pytest.mark.slow
def test_a_message_that_the_terminal_cannot_encode_ends_no_pass(small_world):
    small_world.add(1, PRODUCT)
    small_world.plg.refuses = lambda config: "no 🍣"

    done = small_world.run("sync", PYTHONIOENCODING="cp932")

    assert (done.returncode, "no \\U0001f363" in done.stdout) == (0, True)


def test_one_failed_pass_does_not_stop_the_others(small_world, command):
    small_world.add(1, PRODUCT)
    small_world.add(1)
    small_world.plg.next_calls(Reply(201, b"<html>"))

    done = command("sync", **small_world.env)

    assert done.returncode == 1
    assert done.stderr.startswith("error: product create: PLG's reply was not understood")
    assert small_world.row(1).sending_status == SENT


def test_a_held_lease_is_said_and_is_no_failure(small_world, command):
    small_world.add(1)
    with Lease(small_world.console, SEARCH_QUERY, Operation.CREATE):
        done = command(SEND, "--mode=create", "--data-type=sq_ranking_group", **small_world.env)

    assert done.returncode == 0
    assert "another pass holds the lease" in done.stdout
    assert small_world.plg.calls == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["sync", "--data-type=products"], "product (SummaryProduct), reviews"),
        ([SEND, "--mode=create", "--data-type=product", "--limit=1001"], "1000"),
        ([SEND, "--mode=delete", "--data-type=product"], "create"),
        (["init", "--adopt", "--resend"], "not both"),
    ],
)
def test_a_wrong_call_exits_2(command, arguments, named):
    done = command(*arguments)

    assert done.returncode == 2
    assert named in done.stderr
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"PLG_API_URL": ""}, "Set PLG_API_URL"),
        ({"PLG_API_TOKEN": ""}, "Set PLG_API_TOKEN"),
        ({"PLG_API_URL": "plg.example"}, "PLG_API_URL is not valid"),
        ({"PLG_API_TOKEN": "hunter2\nX: y"}, "PLG_API_TOKEN is not valid"),
        ({"PLG_CONCURRENCY": "many"}, "PLG_CONCURRENCY is not valid"),
        ({"PLG_TIMEZONE": "Mars/Base"}, "PLG_TIMEZONE is not valid"),
        ({"PLG_DIALECT": "nowhere:Dialect"}, "PLG_DIALECT must be"),
        ({"GB_SENDING_CODES": "0,1,1"}, "GB_SENDING_CODES is not valid"),
        ({"GB_CONSOLE_URL": ""}, "try `plg-crawler demo`"),
        ({"GB_CONSOLE_URL": "hunter2"}, "GB_CONSOLE_URL must be a URL"),
        ({"GB_CONSOLE_URL": "mysql://u:ab@hunter2/x@127.0.0.1/db"}, "as %40"),
        ({"GB_CONSOLE_URL": "sqlite:///slip.db"}, "no database file slip.db"),
        ({"GB_CONSOLE_URL": "mysql+nodriver://u:hunter2@127.0.0.1/db"}, "cannot be used"),
        ({"GB_CONSOLE_URL": "mysql://u:hunter2@127.0.0.1:{port}/db"}, "Cannot reach"),
        ({"GB_CONSOLE_URL": "postgresql://u:hunter2@127.0.0.1:{port}/db"}, "Cannot reach"),
    ],
)
def test_a_wrong_setting_gets_one_line_that_names_it(plg, command, settings, named):
    settings = {name: value.format(port=free_port()) for name, value in settings.items()}

    done = command("sync", **{**plg.env, **settings})

    assert done.returncode == 1
    assert named in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert "hunter2" not in done.stderr
    assert (list(Path().iterdir()), plg.calls) == ([], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_dot_env_is_read_however_it_was_saved(command, encoding):
    Path(".env").write_bytes("PLG_HOME = 'state' # 状態\r\nGB_CONSOLE_URL=\r\n".encode(encoding))

    assert command("init").returncode == 0
    assert Path("state/console.db").is_file()


@pytest.mark.slow
def test_the_command_line_does_not_import_dagster():
    check = "import sys, plg_crawler_assets.operations.sync; sys.exit('dagster' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
