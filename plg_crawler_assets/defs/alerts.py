"""The sensor that tells Slack. Its cursor is its whole memory: the console's may be down."""

import time
from collections.abc import Iterator

import dagster as dg
from pydantic import SecretStr, ValidationError

from plg_crawler_assets import slack
from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.checks import check_keys
from plg_crawler_assets.defs.names import CHECKS_JOB, HEALTH, PRUNING_JOB, STAGES, Names
from plg_crawler_assets.defs.resources import console_resource
from plg_crawler_assets.defs.run_status import cause_of, stage_failure, standing_failure
from plg_crawler_assets.defs.schedules import Cadence
from plg_crawler_assets.domain.data_types import DATA_TYPES
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.alerts import (
    Checked,
    FailedRun,
    Memory,
    slack_payload,
    take_note,
)
from plg_crawler_assets.settings import SettingError

_POSTS_A_TICK = 3  # a tick that outlasts 60 s loses its cursor, and would post them again


def alerts_sensor(names: Names, cadence: Cadence) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("slack_alerts"),
        description="Tells Slack when runs or checks start failing, and when they recover.",
        minimum_interval_seconds=30,
        default_status=cadence.sensor_status,
        required_resource_keys={names.console},
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            settings = console_resource(context, names).load_settings()
        except SettingError as error:
            return dg.SensorResult(skip_reason=str(error))
        if settings.plg_slack_webhook_url is None:
            return dg.SensorResult(skip_reason="PLG_SLACK_WEBHOOK_URL is not set")
        memory, instance = _recall(context.cursor), context.instance
        checks = [*_checked(instance, names), *_pruned(instance, names)]
        take_note(memory, [*_failed(instance, names)], checks, time.time())
        sender = f"PLG sync ({settings.plg_reference_prefix})"
        outcome = _deliver(memory, settings.plg_slack_webhook_url, sender)
        return dg.SensorResult(skip_reason=outcome, cursor=memory.model_dump_json())

    return tick


def _recall(cursor: str | None) -> Memory:
    """An operator can edit it in the UI; one that makes no sense starts afresh."""
    try:
        return Memory.model_validate_json(cursor or "{}")
    except ValidationError:
        return Memory()


def _failed(instance: dg.DagsterInstance, names: Names) -> Iterator[FailedRun]:
    records = {
        f"{names.of(stage.job)} ({data_type})": stage_failure(instance, names, stage, data_type)
        for stage in STAGES.values()
        for data_type in DATA_TYPES
    }
    checks_job = names.of(CHECKS_JOB)
    records[checks_job] = standing_failure(instance, checks_job, names.asset(HEALTH))
    for subject, record in records.items():
        if record:
            at = record.end_time or record.update_timestamp.timestamp()
            yield FailedRun(subject, at, cause_of(instance, record.dagster_run))


def _checked(instance: dg.DagsterInstance, names: Names) -> Iterator[Checked]:
    """A check that is running, or could not run, is left out: what was said of it stands."""
    for data_type in DATA_TYPES:
        for key, check in check_keys(names, data_type).items():
            if latest := dagster_internals.latest_check_result(instance, key):
                at, result = latest
                problem = None if result.passed else result.description or check.description
                is_an_age = check.unit == "seconds"
                yield Checked(key.name, at, problem, check.warns_only, is_an_age)


def _pruned(instance: dg.DagsterInstance, names: Names) -> Iterator[Checked]:
    """Told as a check is: it runs so seldom that it would hold back the news of a recovery."""
    job = names.of(PRUNING_JOB)
    ended = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]
    for record in instance.get_run_records(dg.RunsFilter(job_name=job, statuses=ended), limit=1):
        run = record.dagster_run
        problem = None if run.is_success else cause_of(instance, run)
        yield Checked(job, record.end_time or 0, problem, follows_outages=True)


def _deliver(memory: Memory, webhook: SecretStr, sender: str) -> str:
    due = memory.unsent[:_POSTS_A_TICK]
    for alert in due:
        try:
            slack.post(webhook, slack_payload(alert, sender))
        except SyncError as error:
            return f"{error} Alerts waiting: {len(memory.unsent)}."
        del memory.unsent[0]
    return f"told Slack: {'; '.join(alert.headline for alert in due)}" if due else "no news"
