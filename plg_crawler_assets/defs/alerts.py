"""The sensor that sends alerts. Its cursor is its whole memory: the console's may be down."""

import time
from collections.abc import Iterator

import dagster as dg
from pydantic import ValidationError

from plg_crawler_assets.alerts.news import Checked, FailedRun, Memory, take_note
from plg_crawler_assets.alerts.outbox import deliver
from plg_crawler_assets.alerts.targets import alert_targets
from plg_crawler_assets.defs import dagster_internals
from plg_crawler_assets.defs.checks import check_keys
from plg_crawler_assets.defs.names import (
    AUDIT_JOB,
    CHECKS_JOB,
    CONFIG_DRIFT,
    HEALTH,
    PRUNING_JOB,
    STAGES,
    Names,
)
from plg_crawler_assets.defs.resources import console_resource, plg_resource
from plg_crawler_assets.defs.run_status import cause_of, stage_failure, standing_failure
from plg_crawler_assets.defs.schedules import Cadence
from plg_crawler_assets.domain.data_types import PRODUCT
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.price_alerts import note_prices
from plg_crawler_assets.operations.result_checks import RESULT_CHECKS
from plg_crawler_assets.settings import SettingError

_PULLED = STAGES[Operation.PULL].set_asset


def alerts_sensor(names: Names, cadence: Cadence) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.of("slack_alerts"),
        description="Tells Slack and PLG_ALERT_URLS when runs or checks fail, and recover.",
        minimum_interval_seconds=30,
        default_status=cadence.sensor_status,
        required_resource_keys={names.console, names.plg},
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            targets = alert_targets(console_resource(context, names).load_settings())
        except SettingError as error:
            return dg.SensorResult(skip_reason=str(error))
        if not targets:
            return dg.SensorResult(skip_reason="PLG_SLACK_WEBHOOK_URL and PLG_ALERT_URLS are unset")
        memory, instance = _recall(context.cursor), context.instance
        checks = [*_checked(instance, names), *_pruned(instance, names), *_audited(instance, names)]
        take_note(memory, [*_failed(instance, names)], checks, time.time())
        trouble = _look_at_prices(context, names, memory)
        outcome = f"{deliver(memory, targets)} {trouble}".strip()
        return dg.SensorResult(skip_reason=outcome, cursor=memory.model_dump_json())

    return tick


def _recall(cursor: str | None) -> Memory:
    """An operator can edit it in the UI; one that makes no sense starts afresh."""
    try:
        return Memory.model_validate_json(cursor or "{}")
    except ValidationError:
        return Memory()


def _look_at_prices(context: dg.SensorEvaluationContext, names: Names, memory: Memory) -> str:
    """Once for each pull of the products, so that a long crawl makes few messages."""
    pulled = dg.AssetRecordsFilter(names.asset(_PULLED), asset_partitions=[PRODUCT.name])
    records = context.instance.fetch_materializations(pulled, limit=1).records
    run_id = records[0].run_id if records else None
    try:
        if run_id is None or run_id != memory.prices_run:
            settings = plg_resource(context, names).load_settings()
            memory.prices_run = run_id if note_prices(memory, settings) else None
    except (SyncError, SettingError) as error:
        return f"Prices will be looked at again: {error}"
    return ""


def _failed(instance: dg.DagsterInstance, names: Names) -> Iterator[FailedRun]:
    records = {
        f"{names.of(stage.job)} ({data_type})": stage_failure(instance, names, stage, data_type)
        for stage in STAGES.values()
        for data_type in names.data_types
    }
    checks_job = names.of(CHECKS_JOB)
    records[checks_job] = standing_failure(instance, checks_job, names.asset(HEALTH))
    for subject, record in records.items():
        if record:
            at = record.end_time or record.update_timestamp.timestamp()
            yield FailedRun(subject, at, cause_of(instance, record.dagster_run))


def _checked(instance: dg.DagsterInstance, names: Names) -> Iterator[Checked]:
    """A check that is running, or could not run, is left out: what was said of it stands."""
    for data_type in names.data_types:
        for key, check in check_keys(names, data_type).items():
            if latest := dagster_internals.latest_check_result(instance, key):
                at, result = latest
                problem = None if result.passed else result.description or check.description
                is_an_age = check.unit == "seconds"
                yield Checked(key.name, at, problem, check.warns_only, is_an_age)
    for rule in RESULT_CHECKS:
        key = dg.AssetCheckKey(names.asset(HEALTH), rule.name)
        if latest := dagster_internals.latest_check_result(instance, key):
            at, result = latest
            problem = None if result.passed else result.description
            yield Checked(key.name, at, problem, rule.warns_only, follows_outages=True)


def _audited(instance: dg.DagsterInstance, names: Names) -> Iterator[Checked]:
    """Told as a check is: drift can stand for days, and is no outage."""
    job, asset = names.of(AUDIT_JOB), names.asset(CONFIG_DRIFT)
    for data_type in names.data_types:
        record = standing_failure(instance, job, asset, data_type.name)
        problem = cause_of(instance, record.dagster_run) if record else None
        yield Checked(f"{job} ({data_type})", (record and record.end_time) or 0, problem)


def _pruned(instance: dg.DagsterInstance, names: Names) -> Iterator[Checked]:
    """Told as a check is: it runs so seldom that it would hold back the news of a recovery."""
    job = names.of(PRUNING_JOB)
    ended = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE]
    for record in instance.get_run_records(dg.RunsFilter(job_name=job, statuses=ended), limit=1):
        run = record.dagster_run
        problem = None if run.is_success else cause_of(instance, run)
        yield Checked(job, record.end_time or 0, problem, follows_outages=True)
