from dataclasses import replace
from datetime import timedelta
from itertools import product

import pytest

from plg_crawler_assets.crawler.jobs.rules import Fault, Job, Order, Outcome, after_run, updated
from plg_crawler_assets.crawler.jobs.states import IllegalChangeError, State, change
from plg_crawler_assets.crawler.sources.plan import Target
from plg_crawler_assets_tests.crawler.samples import START as NOW

HOUR = timedelta(hours=1)
TEA, RICE = (Target("sq_ranking_group", 1, {"keyword": word}) for word in ("tea", "rice"))
ORDER = Order(TEA, None, 0, True)


def test_a_job_changes_state_only_as_the_table_allows():
    def allowed(old, new):
        try:
            return change(old, new) is new
        except IllegalChangeError:
            return False

    assert {old: " ".join(new for new in State if allowed(old, new)) for old in State} == {
        "pending": "scheduled paused running cancelled",
        "scheduled": "paused running cancelled",
        "paused": "pending scheduled cancelled",
        "running": "scheduled paused completed failed cancelled",
        "completed": "scheduled",
        "failed": "pending scheduled",
        "cancelled": "",
    }


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        (("scheduled", NOW + HOUR, 2), {"priority": 9}, ("scheduled", NOW + HOUR, 2)),
        (("scheduled", NOW + HOUR, 2), {"target": RICE}, ("scheduled", NOW, 0)),
        (("scheduled", NOW + HOUR, 0), {"active": False}, ("paused", NOW + HOUR, 0)),
        (("scheduled", NOW + 9 * HOUR, 0), {"schedule_id": 2}, ("scheduled", NOW + HOUR, 0)),
        (("scheduled", NOW, 0), {"schedule_id": 2}, ("scheduled", NOW, 0)),
        (("paused", NOW + HOUR, 0), {}, ("scheduled", NOW + HOUR, 0)),
        (("completed", None, 0), {}, ("completed", None, 0)),
        (("completed", None, 0), {"schedule_id": 2}, ("scheduled", NOW + HOUR, 0)),
        (("completed", None, 0), {"target": RICE, "active": False}, ("paused", NOW, 0)),
        (("failed", None, 5), {}, ("pending", NOW, 0)),
        (("failed", None, 5), {"active": False}, ("paused", NOW, 0)),
        (("running", None, 1), {"active": False}, ("running", None, 1)),
        (("cancelled", None, 0), {"target": RICE}, ("cancelled", None, 0)),
    ],
)
def test_an_update_moves_a_job(before, changes, after):
    job = Job(ORDER, State(before[0]), *before[1:], last_run_at=NOW - HOUR)
    job = updated(job, replace(ORDER, **changes), 2 * HOUR, NOW)
    assert (job.state, job.next_run_at, job.retry_count) == after


def test_no_run_leaves_an_inactive_job_about_to_run():
    faults = (None, Fault("x", may_pass=True), Fault("x", may_pass=False))
    running = Job(replace(ORDER, active=False), State.RUNNING, None)
    ends = {
        after_run(running, crawled, fault, interval, 60, NOW)[0].state
        for crawled, fault, interval in product((TEA, RICE), faults, (None, HOUR))
    }
    assert ends == {"paused", "completed", "failed"}


def test_a_retry_waits_for_retry_after_where_that_is_longer():
    fault = Fault("HTTP 429", may_pass=True, retry_after=3600)
    job, outcome = after_run(Job(ORDER, State.RUNNING, None), TEA, fault, None, 60, NOW)
    assert (job.next_run_at, outcome) == (NOW + HOUR, Outcome.RETRIED)
