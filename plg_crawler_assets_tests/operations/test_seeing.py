"""status, explain, plan, doctor and the checks, through the command line where there is one."""

import csv
import json
from contextlib import closing
from pathlib import Path

import pytest

from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.setup import create_console_tables
from plg_crawler_assets.domain.data_types import PRODUCT, REVIEWS, SEARCH_QUERY
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.operations import status
from plg_crawler_assets.operations.explain import explain
from plg_crawler_assets.operations.health import CHECKS, Examination
from plg_crawler_assets.reconcile.send_configs import find_pending
from plg_crawler_assets_tests.support.plg import HANG_UP, TOKEN, Reply
from plg_crawler_assets_tests.support.world import SENT, SUCCESS, World

NASTY = "=cmd|'\x1b[2J[red]"


@pytest.fixture
def troubled(world):
    """A row in each state that needs explaining, under `hold`."""
    world.configure(PLG_UNKNOWN_CREATE="hold", PLG_RETRY_BASE_SECONDS=6000)
    world.plg.refuses = lambda config: "no such mall" if config["mall_id"] == 9 else None
    world.add_many(range(1, 8))
    world.add(8, mall_id=9)
    world.sync()
    world.add(9)
    world.plg.next_calls(None, HANG_UP)
    world.create()
    world.plg.report(world.row(2).crawl_config_id, reason="HTTP 404")
    world.pull()
    world.edit(3, status=0)
    world.delete(4)
    world.sync()
    world.edit(1, crawl_status=SUCCESS)
    world.edit(5, keyword="edited ")
    world.edit(6, crawl_config_id=world.row(7).crawl_config_id)
    world.add(10, sending_status=SENT)
    world.add(11, sending_status=9)
    world.add(12)
    return world


def failing(world, data_type=SEARCH_QUERY):
    examination = Examination(world.console, data_type)
    findings = {c.name: c.run(examination) for c in CHECKS if data_type in c.data_types}
    return {name: [e.row_id for e in f.examples] for name, f in findings.items() if f.problem}


def test_explain_has_words_for_every_state(troubled):
    expected = {
        1: "its crawl succeeded",
        2: "its crawl failed",
        3: "inactive in the console",
        4: "deleted. Its config is paused",
        5: "next update pass: its values differ",
        6: "row 7 has the same config id",
        8: "It was refused. It is tried again at",
        9: "It is parked",
        10: "Sent but has no config id",
        11: "not one of GB_SENDING_CODES",
        12: "next create pass: the row is NotSent",
    }
    rows = {each: explain(troubled.console, SEARCH_QUERY, row_id=each)[0] for each in expected}

    for row_id, words in expected.items():
        assert words in rows[row_id].state
    assert (rows[5].acknowledged["keyword"], rows[5].current["keyword"]) == ("term 5", "edited ")
    assert (rows[8].last_error, rows[8].refusals) == ("no such mall", 1)
    assert [(each.verdict, each.message) for each in rows[2].failures] == [("applied", "HTTP 404")]
    assert [each.event for each in rows[2].history] == ["crawl_failed", "created"]

    def found(**how):
        return [each.row_id for each in explain(troubled.console, SEARCH_QUERY, **how)]

    assert found(config_id=rows[6].config_id) == [6, 7]
    assert found(config_id=rows[4].config_id) == [4]
    troubled.edit(7, crawl_config_id=None)
    assert (
        "row 6 has the config that is this row's"
        in explain(troubled.console, SEARCH_QUERY, row_id=7)[0].state
    )
    assert found(config_id=rows[6].config_id) == [6, 7]
    assert (found(target="edited "), found(target="term 4")) == ([5], [4])


def test_each_check_fails_for_its_own_rows_and_ages_count(troubled):
    troubled.configure(PLG_MAX_FAILED_SHARE=0.1)
    at_once = {
        "no_rows_are_stuck": [9],
        "sent_rows_have_a_config": [10],
        "config_ids_are_unique": [6, 7],
        "status_codes_are_known": [11],
        "few_crawls_fail": [2],
    }
    assert failing(troubled) == at_once

    troubled.pass_time(121 * 60)
    troubled.sql("UPDATE plg_sync_rows_sq_ranking_group SET next_attempt_at = next_attempt_at * 2")
    assert failing(troubled) == {
        **at_once,
        "no_rows_are_stuck": [8, 9],
        "pending_rows_are_fresh": [12, 5],
        "last_pull_is_recent": [],
    }


def test_the_checks_of_products_and_reviews(world):
    world.add(1, PRODUCT, input="4901234567894")
    world.add(2, PRODUCT, input="4901234567890")
    world.add_many([1, 3], REVIEWS)
    world.sync(PRODUCT, REVIEWS)

    assert failing(world, PRODUCT) == {"identifiers_are_well_formed": [2]}
    assert failing(world, REVIEWS) == {"reviews_have_a_product": [3]}
    assert [each.row_id for each in explain(world.console, REVIEWS, target="4901234567894")] == [1]

    world.pass_time(121 * 60)
    assert "last_pull_is_recent" in failing(world, PRODUCT)


def test_status_counts_what_waits_also_for_a_table_too_large_to_compare(troubled, monkeypatch):
    def read():
        return status.read_status(troubled.console, [SEARCH_QUERY])[0]

    find_pending(troubled.console, SEARCH_QUERY, Operation.CREATE)
    troubled.pass_time(600)
    with Lease(troubled.console, SEARCH_QUERY, Operation.PULL):
        found = read()
    assert (found.rows, found.pending_create, found.pending_update, found.parked) == (11, 1, 1, 1)
    assert found.sending_status == {"Sent": 7, "NotSent": 2, "Error": 1, "unknown (9)": 1}
    assert found.oldest_pending_seconds >= 600
    assert list(found.leases) == ["pull"]

    monkeypatch.setattr(status, "EXACT_UP_TO_ROWS", 5)
    assert (read().exact, read().pending_create, read().pending_update) == (False, 1, 0)
    find_pending(troubled.console, SEARCH_QUERY, Operation.UPDATE)
    assert (read().pending_update, read().parked) == (1, 1)


def test_plan_lists_what_the_passes_then_send_and_changes_nothing(world, command):
    world.add_many([1, 2, 3])
    world.sync()
    world.edit(1, keyword=NASTY, schedule_id=2)
    world.delete(2)
    world.add(4)
    before = world.everything(), len(world.plg.calls)

    done = command("plan", "--json", "--show-request", "--csv=plan.csv", **world.env)

    assert (world.everything(), len(world.plg.calls)) == before
    plan = json.loads(done.stdout)
    assert [(c["action"], c["row_id"], c["changed"]) for c in plan["changes"]] == [
        ("create", 4, {}),
        ("update", 1, {"keyword": ["term 1", NASTY], "schedule_id": [1, 2]}),
        ("pause", 2, {"active": [True, False]}),
    ]
    with Path("plan.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["target"] for row in csv.DictReader(file)] == ["term 4", f"'{NASTY}", "term 2"]
    assert TOKEN not in done.stdout
    world.sync()
    assert plan["request"]["json"] == world.plg.calls[before[1]].body


def test_plan_and_doctor_work_before_init(bare_world, command):
    create_console_tables(bare_world.console)
    bare_world.add(1)
    bare_world.add(2, sending_status=SENT, crawl_config_id=5)
    bare_world.add(3, sending_status=7)

    plan = json.loads(command("plan", "--json", GB_CONSOLE_URL=bare_world.url).stdout)
    doctor = command("doctor", **bare_world.env)

    assert [(c["action"], c["row_id"]) for c in plan["changes"]] == [("create", 1), ("update", 2)]
    assert doctor.returncode == 1
    assert "run `plg-crawler init`" in doctor.stdout
    assert "unknown codes 7. Check GB_SENDING_CODES" in doctor.stdout


@pytest.mark.parametrize("verb", ["pause", "forget"])
def test_a_mass_change_that_is_held_back_shows_everywhere(small_world, command, verb):
    world = small_world
    world.add_many(range(1, 151))
    world.sync()
    if verb == "pause":
        world.delete(*range(1, 120))
    else:
        world.plg.configs.clear()
        world.sql(f"UPDATE {SEARCH_QUERY.table} SET schedule_id = 2")
    world.update()

    for arguments in (["doctor"], ["plan"], ["explain", "sq_ranking_group", "1"]):
        assert f"will not {verb}" in command(*arguments, **world.env).stdout


def test_a_long_refused_row_that_is_mended_has_not_been_pending_for_long(small_world):
    small_world.configure(PLG_RETRY_BASE_SECONDS=6000)
    small_world.plg.refuses = lambda config: "no"
    small_world.add(1)
    small_world.create()
    small_world.pass_time(3600)
    small_world.edit(1, sending_status=0)

    assert "pending_rows_are_fresh" not in failing(small_world)


def test_unsigned_columns_stay_integers(mariadb, plg, command):
    with closing(World(mariadb.new_database(), plg)) as world:
        world.init().add_many([1, 2])
        for column in ("id", "mall_id", "schedule_id", "crawl_config_id"):
            world.sql(f"ALTER TABLE {SEARCH_QUERY.table} MODIFY {column} BIGINT UNSIGNED")
        world.sync()
        world.edit(1, mall_id=2)
        world.delete(2)
        config_id = world.row(1).crawl_config_id

    plan = json.loads(command("plan", "--json", "--show-request", **world.env).stdout)
    explained = json.loads(
        command("explain", "sq_ranking_group", "1", "--json", **world.env).stdout
    )

    assert plan["changes"][0]["changed"] == {"mall_id": [1, 2]}
    assert plan["request"]["json"]["configs"][0]["id"] == explained[0]["config_id"] == config_id


def test_strangers_text_reaches_no_terminal_as_escape_codes(small_world, command):
    small_world.plg.refuses = lambda config: NASTY + "\x9b\x7f"
    small_world.add(1, keyword=NASTY)
    small_world.sync()
    small_world.configure(PLG_STUCK_MINUTES=0)

    for arguments in (["explain", "sq_ranking_group", "1"], ["plan"], ["doctor"]):
        for form in ([], ["--json"]):
            shown = command(*arguments, *form, **small_world.env).stdout
            assert "[2J[red]" in shown
            assert not {"\x1b", "\x9b", "\x7f"} & set(shown)


def test_doctor_passes_a_healthy_system_without_changing_it(world, command):
    world.add(1)
    before = world.everything()

    done = command("doctor", "--json", **world.env)

    assert {each["level"] for each in json.loads(done.stdout)} == {"ok"}
    assert (done.returncode, world.everything(), world.plg.batches) == (0, before, [])


@pytest.mark.parametrize(
    ("settings", "reply", "code", "named"),
    [
        ({"PLG_API_TOKEN": "wrong"}, None, 1, "blocks   PLG: PLG refused our token"),
        ({}, Reply(404), 1, "Check PLG_API_URL"),
        ({"PLG_API_URL": ""}, None, 1, "Set PLG_API_URL"),
        ({"GB_CONSOLE_URL": "sqlite:///slip.db"}, None, 1, "blocks   database"),
        ({"PLG_CONCURRENCY": "0"}, None, 1, "blocks   settings: PLG_CONCURRENCY"),
        (
            {},
            Reply(200, {"data": [], "has_next": False}, {"Date": "Mon, 01 Jan 2001 00:00:00 GMT"}),
            0,
            "Run NTP",
        ),
    ],
)
def test_doctor_says_what_to_do(small_world, command, settings, reply, code, named):
    small_world.plg.next_calls(reply)

    done = command("doctor", **{**small_world.env, **settings})

    assert (done.returncode, named in done.stdout) == (code, True)


@pytest.mark.parametrize(
    ("arguments", "code"), [(["404"], 1), ([], 2), (["1", "--target=x"], 2), ([str(2**63)], 2)]
)
def test_explain_refuses_what_names_no_row(small_world, command, arguments, code):
    done = command("explain", "product", *arguments, **small_world.env)

    assert (done.returncode, done.stderr[:7]) == (code, "error: ")
