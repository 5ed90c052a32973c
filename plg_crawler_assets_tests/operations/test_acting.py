"""retry, resolve, pause and resume."""

from pathlib import Path

import pytest

from plg_crawler_assets.domain.data_types import PRODUCT, SEARCH_QUERY
from plg_crawler_assets.operations import actions
from plg_crawler_assets.operations.resolve import list_parked
from plg_crawler_assets_tests.support.plg import HANG_UP, Reply
from plg_crawler_assets_tests.support.world import CRAWL_ERROR, CRAWLING, ERROR, NOT_SENT, SENT

TYPE = "--data-type=sq_ranking_group"


def test_retry_sends_error_rows_now_and_asks_for_failed_crawls_by_reason_or_id(world, command):
    world.configure(PLG_RETRY_BASE_SECONDS=60)
    refusals = {"term 1": "Quota 100% used", "term 2": "quota 1000 used"}
    world.plg.refuses = lambda config: refusals.get(config["keyword"])
    world.add_many(range(1, 6))
    world.sync()
    for row_id, reason in ((3, "HTTP 503"), (4, "HTTP 404"), (5, "HTTP 404")):
        world.plg.report(world.row(row_id).crawl_config_id, reason=reason)
    world.pull()
    refusals.clear()

    def retry(*arguments):
        assert command("retry", *arguments, **world.env).returncode == 0
        return world.having(sending_status=ERROR), world.having(crawl_status=CRAWL_ERROR)

    assert retry("--reason=quota 100%") == ([2], [3, 4, 5])
    assert retry("--reason=503") == ([2], [4, 5])
    assert retry(TYPE, "--id=4", "--id=2", "--only=crawls") == ([2], [5])
    assert retry() == ([], [])

    world.pull()
    assert world.having(crawl_status=CRAWLING) == [1, 2, 3, 4, 5]
    assert world.sync() == []


def test_a_retry_asked_while_a_request_is_out_outlives_its_reply(small_world):
    world = small_world
    world.add(1)
    world.sync()
    world.edit(1, schedule_id=2, crawl_status=CRAWL_ERROR)
    world.plg.next_calls(
        lambda call: actions.retry(world.console, world.client, [SEARCH_QUERY]) and None
    )
    world.update()

    assert len(world.sync()) == 1
    assert world.row(1).crawl_status == CRAWLING


def park(world, stored):
    """Rows 1 to 3 are parked; PLG made configs for the first `stored` of them."""
    world.configure(PLG_UNKNOWN_CREATE="hold")
    world.plg.honours_reference = False
    world.add_many([1, 2, 3])
    world.plg.next_calls(None, HANG_UP)
    assert world.create().parked == 3
    return [world.plg.add_config(**config) for config in world.plg.sent[:stored]]


def test_resolve_takes_one_id_or_a_file_or_sends_again(world, command):
    first, second = park(world, stored=2)

    def resolve(*arguments):
        done = command("resolve", TYPE, *arguments, **world.env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "term 3" in resolve()
    resolve("--id=1", f"--config-id={first}")
    resolve("--export=parked.csv")
    filled = Path("parked.csv").read_text("utf-8-sig").replace("2,,", f"2,{second},")
    Path("parked.csv").write_bytes(f"調査結果\n\n{filled}".replace(",", ";").encode("cp932"))
    resolve("--csv=parked.csv")
    assert world.having(sending_status=SENT, crawl_status=CRAWLING) == [1, 2]
    resolve("--resend")

    assert "No sq_ranking_group row is parked" in resolve()
    assert len(world.plg.configs) == 3
    world.assert_promise()


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ("1,10\n4,11", "Row 4 of sq_ranking_group is not parked"),
        ("1,10\n2,10", "cannot be both row 2's and row 1's"),
        ("1,77", "cannot be both row 1's and row 9's"),
        ("1,10\n1,11", "Line 3"),
        ("1,10\n2,9.0072E+15", "Line 3"),
        ("1,", "no config_id"),
    ],
)
def test_one_wrong_line_resolves_nothing(small_world, command, lines, named):
    park(small_world, stored=0)
    small_world.add(9, sending_status=SENT, crawl_config_id=77)
    Path("ids.csv").write_text(f"row_id,config_id\n{lines}\n")

    done = command("resolve", TYPE, "--csv=ids.csv", **small_world.env)

    assert (done.returncode, named in done.stderr) == (1, True), done.stderr
    assert len(list_parked(small_world.console, SEARCH_QUERY)) == 3


def test_resend_with_a_file_creates_only_the_rows_that_were_looked_up(small_world, command):
    (first,) = park(small_world, stored=1)
    Path("ids.csv").write_text(f"row_id,config_id\n1,{first}\n2,\n")

    assert command("resolve", TYPE, "--csv=ids.csv", "--resend", **small_world.env).returncode == 0
    assert small_world.having(sending_status=SENT) == [1, 2]


def test_a_mistyped_config_id_leaves_its_row_parked(world, command):
    park(world, stored=3)

    done = command("resolve", TYPE, "--id=1", "--config-id=404", **world.env)

    assert (done.returncode, "stay parked" in done.stderr) == (1, True)
    assert (world.sync(), len(list_parked(world.console, SEARCH_QUERY))) == ([], 3)


def test_resolve_settles_a_deleted_row_whose_create_plg_keeps_failing_on(small_world, command):
    small_world.add(1)
    small_world.plg.fault = lambda call: Reply(500)
    small_world.create()
    small_world.delete(1)
    assert small_world.create().problem
    assert "plg-crawler resolve" in command("explain", TYPE[12:], "1", **small_world.env).stdout

    assert command("resolve", TYPE, "--id=1", "--resend", **small_world.env).returncode == 0
    assert small_world.sync() == []


def test_a_refused_pause_is_reported_and_can_be_retried(world, command):
    world.configure(PLG_RETRY_BASE_SECONDS=6000, PLG_STUCK_MINUTES=0)
    world.add(1)
    world.sync()
    world.delete(1)
    world.plg.refuses = lambda config: "locked"
    world.sync()
    assert "row 1 (not paused: locked)" in command("doctor", **world.env).stdout
    assert "may be crawling" in command("explain", TYPE[12:], "1", **world.env).stdout

    world.plg.refuses = lambda config: None
    command("retry", **world.env)

    world.assert_promise()
    assert "warning" not in command("doctor", **world.env).stdout


def test_retry_sends_no_row_that_it_was_not_asked_for(small_world, command):
    small_world.add(1, sending_status=ERROR)
    small_world.add(2)

    command("retry", **small_world.env)

    assert [call.row_ids for call in small_world.plg.calls] == [[1]]


def test_a_paused_type_is_skipped_until_it_is_resumed(world, command):
    world.add(1)
    world.add(1, PRODUCT)
    command("pause", TYPE, "--note=mall is down", **world.env)

    done = command("sync", **world.env)
    assert (done.returncode, done.stdout.count("syncing is paused")) == (0, 3)
    assert (world.row(1).sending_status, world.row(1, PRODUCT).sending_status) == (NOT_SENT, SENT)
    assert "(mall is down)" in command("status", **world.env).stdout

    command("resume", **world.env)
    assert len(world.sync()) == 1


def test_pausing_ends_a_pass_that_is_under_way(small_world):
    world = small_world
    world.add_many(range(1, 201))
    world.plg.next_calls(lambda call: actions.pause(world.console, [SEARCH_QUERY]) and None)

    report = world.create(batch_size=2)

    assert (report.problem, report.unknown) == (None, 0)
    assert 0 < report.accepted < 200
