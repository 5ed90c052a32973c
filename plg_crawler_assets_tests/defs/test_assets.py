import socket

import dagster as dg
import pandas as pd
import pytest

from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.domain.data_types import CATEGORY, SEARCH_QUERY
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.reconcile.pull_failures import pull_failures
from plg_crawler_assets.reconcile.send_configs import find_pending
from plg_crawler_assets_tests.defs.runs import (
    SEARCH,
    all_stored,
    failure_of,
    preview,
    reported,
    run_job,
)
from plg_crawler_assets_tests.support.plg import FIRST_ID, TOKEN
from plg_crawler_assets_tests.support.world import CRAWL_ERROR, NOT_SENT

BIG = 2**53 + 1


def test_a_row_is_created_updated_and_marked_by_the_three_jobs(small_world, plg, defs, instance):
    small_world.add(BIG, keyword="[緑茶](x) <b>")
    created = run_job(defs, "create_configs", instance)
    assert reported(created, "pending_create")["rows"].value == 1
    (shown,) = preview(reported(created, "created_configs"))
    assert (shown["row_id"], shown["config_id"]) == (str(BIG), str(FIRST_ID))
    assert (shown["keyword"], shown["outcome"]) == ("[緑茶](x) <b>", "accepted")

    small_world.edit(BIG, keyword="抹茶")
    updated = run_job(defs, "update_configs", instance)
    assert preview(reported(updated, "pending_update"))[0]["reason"] == "changed"
    assert reported(updated, "updated_configs")["accepted"].value == 1
    small_world.assert_promise()

    plg.report(FIRST_ID)
    marked = run_job(defs, "sync_failed_crawls", instance)
    assert preview(reported(marked, "failed_crawls"))[0]["message"] == "HTTP 404"
    assert reported(marked, "crawl_errors")["errors"].value == 1
    assert small_world.row(BIG).crawl_status == CRAWL_ERROR


def test_a_pending_set_alone_changes_no_row_and_sends_nothing(small_world, plg, defs, instance):
    small_world.add(1)
    only = [dg.AssetKey("pending_create")]
    result = run_job(defs, "create_configs", instance, asset_selection=only)
    assert reported(result, "pending_create")["reason/not_sent"].value == 1
    assert (small_world.row(1).sending_status, plg.calls) == (NOT_SENT, [])


def test_a_step_whose_lease_is_held_materialises_nothing(small_world, plg, defs, instance):
    small_world.add(1)
    with Lease(small_world.console, SEARCH_QUERY, Operation.CREATE):
        result = run_job(defs, "create_configs", instance)
    assert result.success
    assert (result.get_asset_materialization_events(), plg.calls) == ([], [])
    assert "skipped, since another pass holds the lease" in all_stored(instance, result)


def test_a_run_with_nothing_set_says_what_to_set(deploy, instance, tmp_path):
    said = failure_of(run_job(deploy(), "create_configs", instance)).description
    assert "GB_CONSOLE_URL" in said
    assert "plg-crawler demo" in said
    assert list(tmp_path.iterdir()) == []


def test_a_pass_with_a_problem_fails_with_its_counts_and_no_token(small_world, deploy, instance):
    small_world.add(1)
    defs = deploy(**small_world.env | {"PLG_API_TOKEN": f"not-{TOKEN}"})
    result = run_job(defs, "create_configs", instance)
    assert "PLG_API_TOKEN" in failure_of(result).description
    assert failure_of(result).metadata["accepted"].value == 0
    assert TOKEN not in all_stored(instance, result)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("GB_CONSOLE_URL", "postgresql://user:hunter2@127.0.0.1:{port}/db"),
        ("GB_CONSOLE_URL", "mysql://user:hunter2@127.0.0.1:{port}/db"),
        ("PLG_API_TOKEN", "hunter2é"),
    ],
)
def test_a_setting_that_does_not_work_is_named_and_not_shown(
    defs, monkeypatch, instance, setting, value
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(setting, value.format(port=closed.getsockname()[1]))
        result = run_job(defs, "create_configs", instance)
    assert setting in failure_of(result).description
    assert "hunter2" not in all_stored(instance, result)


def frame_for(defs, the_set, partition=None):
    """What a user's asset gets when it takes the set as its input."""
    frames = []
    partitions = defs.resolve_assets_def(the_set).partitions_def if partition else None

    @dg.asset(ins={"rows": dg.AssetIn(the_set)}, partitions_def=partitions)
    def report(rows: pd.DataFrame) -> None:
        frames.append(rows)

    dg.materialize(
        [*defs.assets, report],
        selection=[report],
        resources=defs.resources,
        partition_key=partition,
    )
    return frames[0]


def test_a_downstream_asset_gets_big_ids_intact_beside_nulls(small_world, defs):
    small_world.add(BIG, mall_id=BIG)
    small_world.add(BIG + 2, mall_id=None)
    find_pending(small_world.console, SEARCH_QUERY, Operation.CREATE)
    frame = frame_for(defs, "pending_create", SEARCH)
    assert frame.row_id.tolist() == [BIG, BIG + 2]
    assert frame.mall_id.tolist() == [BIG, pd.NA]
    assert frame.config_id.isna().all()
    assert frame.reason.tolist() == ["not_sent"] * 2


def test_an_unpartitioned_downstream_asset_gets_every_type(small_world, plg, defs):
    for data_type in (CATEGORY, SEARCH_QUERY):
        small_world.add(BIG, data_type)
        small_world.sync(data_type)
        plg.report(small_world.row(BIG, data_type).crawl_config_id)
        pull_failures(small_world.console, small_world.client, data_type)
    frame = frame_for(defs, "failed_crawls").set_index("data_type")
    assert frame.config_id.to_dict() == {CATEGORY.name: FIRST_ID, SEARCH: FIRST_ID + 1}
    assert frame.keyword.isna().to_dict() == {CATEGORY.name: True, SEARCH: False}
    assert str(frame.failed_at.dt.tz) == "UTC"
