"""What the live demo's UI shows. These tests share one demo and one browser."""

import math
from datetime import timedelta

import dagster as dg
from playwright.sync_api import expect

from plg_crawler_assets.defs.dagster_internals import next_ticks
from plg_crawler_assets.defs.names import STAGES
from plg_crawler_assets_tests.defs.runs import schedule_tick
from plg_crawler_assets_tests.support.demo import graphql
from plg_crawler_assets_tests.support.servers import wait_until

ASSETS = """{ assetNodes { assetKey { path } partitionKeys
    assetMaterializations(limit: 100) { partition } } }"""
FAILED = (
    """{ runsOrError(filter: {statuses: [FAILURE]}) { ... on Runs { results { jobName } } } }"""
)
PRUNE = """mutation { launchRun(executionParams: {selector: {jobName: "prune_history",
    repositoryLocationName: "plg_crawler_assets", repositoryName: "__repository__"}}) {
    __typename } }"""
MOST_RUNS_A_DAY, MOST_EVENTS_A_DAY = 316, 17_600
SUCCESS = dg.DagsterRunStatus.SUCCESS


def test_the_lineage_page_opens_with_the_six_assets_in_view(page):
    page.goto("/asset-groups")
    for stage in STAGES.values():
        for asset in (stage.set_asset, stage.result_asset):
            expect(page.get_by_text(asset, exact=True).first).to_be_visible()


def test_every_partition_of_every_asset_is_materialised_and_no_run_fails(live_demo):
    def missing():
        return {
            asset["assetKey"]["path"][-1]: {*(asset["partitionKeys"] or [None])}
            - {each["partition"] for each in asset["assetMaterializations"]}
            for asset in graphql(live_demo.url, ASSETS)
        }

    assert {"pending_update", "config_drift", "latest_results", "sync_health"} < missing().keys()
    wait_until(lambda: not any(missing().values()), 600, "every partition", every=3)
    assert graphql(live_demo.url, FAILED)["results"] == []


def ticks_a_day(schedule):
    first, *later = next_ticks(schedule.cron_schedule, 300)
    return 1 + sum(tick - first < timedelta(days=1) for tick in later)


def test_an_idle_day_at_the_default_cadence_stores_few_runs_and_events(
    live_demo, defs, tick_instance
):
    """The runs are counted from idle ticks, and their events from the demo's real, idle runs."""
    runs = {
        each.job_name: ticks_a_day(each)
        * len(schedule_tick(defs, each.job_name, tick_instance).run_requests)
        for each in defs.schedules
    }
    assert sum(runs.values()) <= MOST_RUNS_A_DAY

    graphql(live_demo.url, PRUNE)
    with dg.DagsterInstance.from_config(str(live_demo.folder / ".plg/demo/dagster")) as instance:

        def events_of_an_idle_run(job):
            done = instance.get_runs(dg.RunsFilter(job_name=job, statuses=[SUCCESS]), limit=8)
            return min((len(instance.all_logs(run.run_id)) for run in done), default=math.inf)

        def events():
            return sum(count * events_of_an_idle_run(job) for job, count in runs.items() if count)

        wait_until(lambda: events() <= MOST_EVENTS_A_DAY, 300, "a day to fit", every=5)
        print(f"An idle day stores {sum(runs.values())} runs and {events():,} events.")
