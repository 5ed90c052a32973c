import pytest

from plg_crawler_assets_tests.defs.runs import (
    SEARCH,
    operate,
    preview,
    reported,
    run_job,
    schedule_tick,
    shown_by,
    started,
)
from plg_crawler_assets_tests.defs.test_io_managers import BIG, frame_for
from plg_crawler_assets_tests.support.world import CRAWL_ERROR


@pytest.fixture
def defs(small_world, plg, deploy):
    """Two rows whose failures are yet to be pulled."""
    small_world.add(1)
    small_world.add(BIG, mall_id=2)
    small_world.sync()
    for row in small_world.rows().values():
        plg.report(row.crawl_config_id, reason="HTTP 503")
    return deploy(**small_world.env, PLG_RECRAWL_AFTER_MINUTES="30")


def test_failing_crawls_does_not_empty_at_the_next_pull(defs, instance):
    run_job(defs, "sync_failed_crawls", instance)
    second = run_job(defs, "sync_failed_crawls", instance)

    assert reported(second, "failed_crawls")["rows"].value == 0
    assert reported(second, "failing_crawls")["rows"].value == 2
    frame = frame_for(defs, "failing_crawls")
    assert (frame.row_id.tolist(), frame.mall_id.tolist()) == ([1, BIG], [1, 2])
    assert set(frame.recovery) == {"waiting"}
    assert (frame.next_retry_at > frame.since).all()


def test_the_jobs_list_and_retry_one_malls_failures(small_world, defs, instance):
    small_world.pull()

    (group,) = preview(shown_by(operate(defs, "failures", instance, mall_id=2)))
    assert (group["reason"], group["example_row_ids"]) == ("HTTP 503", f"[{BIG}]")

    assert operate(defs, "retry", instance, dry_run=True).success
    assert operate(defs, "retry", instance, mall_id=2, limit=1).success
    assert small_world.having(crawl_status=CRAWL_ERROR) == [1]


def test_the_schedule_starts_an_update_once_a_recovery_is_due(small_world, defs, tick_instance):
    small_world.pull()
    assert started(schedule_tick(defs, "update_configs", tick_instance)) == []
    small_world.pass_time(1800)
    assert started(schedule_tick(defs, "update_configs", tick_instance)) == [SEARCH]
