import itertools
import time

import dagster as dg
import pytest
import sqlalchemy as sa
from dagster._core.events import StepMaterializationData
from dagster._core.remote_origin import RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.test_utils import create_run_for_test
from dagster._core.workspace.load import location_origin_from_module_name

from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.schema import types
from plg_crawler_assets.defs.failures import line_failure
from plg_crawler_assets.defs.lines import LINES
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.sensors import changed_sources
from plg_crawler_assets.defs.ticks import SILENCE_SECONDS
from plg_crawler_assets.domain.data_types import DATA_TYPES, PRODUCT, SEARCH_QUERY
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets_tests.defs.runs import SEARCH, preview, schedule_tick, sensor_tick, started

ALL = [data_type.name for data_type in DATA_TYPES]


@pytest.fixture
def instance(stored_instance):
    stored_instance.run_storage.wipe()
    return stored_instance


def add_run(instance, status, *, silent_for=0, job_name="create_configs", **options):
    origin = location_origin_from_module_name("plg_crawler_assets.definitions", None, None)
    run = create_run_for_test(
        instance,
        job_name=job_name,
        status=dg.DagsterRunStatus[status],
        tags={"dagster/partition": SEARCH},
        remote_job_origin=RemoteJobOrigin(RemoteRepositoryOrigin(origin, "repository"), job_name),
        **options,
    )
    instance.store_event(
        dg.EventLogEntry(None, 20, "at work", run.run_id, time.time() - silent_for)
    )
    return run


def test_a_schedule_starts_only_the_types_with_something_to_send(small_world, defs, instance):
    assert "nothing to send" in schedule_tick(defs, "create_configs", instance).skip_message
    small_world.add(1)
    assert started(schedule_tick(defs, "create_configs", instance)) == [SEARCH]
    small_world.sync()
    assert started(schedule_tick(defs, "update_configs", instance)) == []
    small_world.edit(1, keyword="new")
    assert started(schedule_tick(defs, "update_configs", instance)) == [SEARCH]


def test_failures_are_pulled_for_every_type_whose_lease_is_free(small_world, defs, instance):
    with Lease(small_world.console, PRODUCT, Operation.PULL):
        assert started(schedule_tick(defs, "sync_failed_crawls", instance)) == ALL[1:]


@pytest.mark.parametrize(
    ("run", "why"),
    [
        ({"status": "QUEUED", "silent_for": 3600}, "is queued"),
        ({"status": "STARTED"}, "is under way"),
        (
            {
                "status": "STARTED",
                "job_name": "__ASSET_JOB",
                "asset_selection": {dg.AssetKey("created_configs")},
            },
            "is under way",
        ),
    ],
)
def test_no_run_is_added_to_one_that_is_queued_or_alive(small_world, defs, instance, run, why):
    small_world.add(1)
    add_run(instance, **run)
    assert why in schedule_tick(defs, "create_configs", instance).skip_message
    assert why in sensor_tick(defs, "new_rows", instance).skip_message


def test_a_killed_run_that_stays_started_blocks_nothing(small_world, defs, instance):
    small_world.add(1)
    add_run(instance, "STARTED", silent_for=SILENCE_SECONDS + 1)
    assert started(schedule_tick(defs, "create_configs", instance)) == [SEARCH]
    assert started(sensor_tick(defs, "new_rows", instance)) == [SEARCH]


def test_a_tick_that_has_run_out_of_time_leaves_the_looking_to_its_runs(
    defs, instance, monkeypatch
):
    monkeypatch.setattr("plg_crawler_assets.defs.ticks.TICK_SECONDS", 0)
    assert started(schedule_tick(defs, "update_configs", instance)) == ALL
    assert started(sensor_tick(defs, "new_rows", instance)) == ALL


def test_a_failure_stands_until_a_later_run_of_its_job_has_ended_well(instance):
    def work_done_by(status):
        run = add_run(instance, status)
        done = dg.AssetMaterialization("created_configs", partition=SEARCH)
        data = StepMaterializationData(done)
        event = dg.DagsterEvent("ASSET_MATERIALIZATION", run.job_name, event_specific_data=data)
        instance.report_dagster_event(event, run.run_id)
        return line_failure(instance, Names(), LINES[Operation.CREATE], SEARCH_QUERY) is None

    statuses = ("FAILURE", "STARTED", "SUCCESS", "STARTED")
    assert [work_done_by(status) for status in statuses] == [False, False, True, True]


def test_a_paused_type_is_not_started(small_world, defs, instance):
    small_world.add(1)
    small_world.sql(sa.update(types).values(paused_at=1))
    assert "paused" in schedule_tick(defs, "create_configs", instance).skip_message
    assert "paused" in sensor_tick(defs, "new_rows", instance).skip_message


def test_the_sensor_starts_one_create_for_each_arrival(small_world, defs, instance):
    small_world.add(1)
    first = sensor_tick(defs, "new_rows", instance)
    second = sensor_tick(defs, "new_rows", instance, after=first)
    small_world.add(1, PRODUCT)
    third = sensor_tick(defs, "new_rows", instance, after=second)
    assert [started(tick) for tick in (first, second, third)] == [[SEARCH], [], ["product"]]
    assert second.skip_message == "no new rows"


def test_a_row_that_arrives_during_a_pass_is_started_when_it_ends(small_world, defs, instance):
    with Lease(small_world.console, SEARCH_QUERY, Operation.CREATE):
        small_world.add(1)
        during = sensor_tick(defs, "new_rows", instance)
    assert "holds the lease" in during.skip_message
    assert started(sensor_tick(defs, "new_rows", instance, after=during)) == [SEARCH]


def test_a_table_is_reported_at_first_sight_and_when_it_changes(small_world, defs, instance):
    small_world.add(1)
    first = sensor_tick(defs, "source_tables", instance)
    assert [(e.asset_key.path[-1], e.partition) for e in first.asset_events] == [
        (data_type.table, data_type.name) for data_type in DATA_TYPES
    ]
    small_world.sync()
    second = sensor_tick(defs, "source_tables", instance, after=first)
    assert not second.asset_events
    small_world.edit(1, keyword="Term 1")
    (event,) = sensor_tick(defs, "source_tables", instance, after=second).asset_events
    assert event.metadata["rows"].value == 1
    assert preview(event.metadata)[0]["keyword"] == "Term 1"


def test_a_table_that_is_slow_to_read_is_read_seldom_and_a_tick_stays_short(small_world):
    seen = {}

    def reported_at(start):
        four_seconds_a_look = itertools.count(start, 4).__next__
        events = changed_sources(Names(), small_world.console, seen, four_seconds_a_look)
        return [event.partition for event in events]

    assert reported_at(0) == ["product"]
    small_world.add(1, PRODUCT)
    assert reported_at(60) == ["reviews"]
    assert reported_at(300) == ["product"]


def test_the_checks_run_at_first_sight_and_then_however_idle_the_tables(defs, instance):
    first = sensor_tick(defs, "source_tables", instance)
    assert len(first.run_requests) == 1
    assert not sensor_tick(defs, "source_tables", instance, after=first).run_requests
    assert len(schedule_tick(defs, "check_health", instance).run_requests) == 1
    add_run(instance, "STARTED", job_name="check_health", silent_for=SILENCE_SECONDS + 1)
    assert "has not ended" in schedule_tick(defs, "check_health", instance).skip_message


def test_with_no_database_sensors_skip_and_schedules_start_runs_that_say_why(deploy, instance):
    defs = deploy()
    for name in ("new_rows", "source_tables"):
        assert "GB_CONSOLE_URL" in sensor_tick(defs, name, instance).skip_message
    assert started(schedule_tick(defs, "create_configs", instance)) == ALL
