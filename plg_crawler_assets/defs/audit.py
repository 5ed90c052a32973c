"""The asset `config_drift` with its schedule, and the operator's job `audit`."""

import dagster as dg
from pydantic import Field

from plg_crawler_assets.console_db.leases import skip_if_paused
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.defs.jobs import Answer, AnyType, OperatorJob, asset_job
from plg_crawler_assets.defs.metadata import Metadata, table
from plg_crawler_assets.defs.names import AUDIT_JOB, CONFIG_DRIFT, Names
from plg_crawler_assets.defs.resources import open_console, plg_resource
from plg_crawler_assets.defs.run_status import is_under_way
from plg_crawler_assets.defs.schedules import Cadence
from plg_crawler_assets.defs.steps import Output, Step, step_asset
from plg_crawler_assets.domain.drift import NotAuditable
from plg_crawler_assets.domain.errors import Skipped
from plg_crawler_assets.operations import audit as auditing

_SILENCE_SECONDS = 600  # an audit logs nothing while it reads a list
_ABOUT_THE_GUARD = "For this run, believe PLG's list however much it lacks."


class DriftConfig(dg.Config):
    repair: bool | None = Field(None, description="For this run, in place of PLG_AUDIT_REPAIR.")
    allow_mass_change: bool = Field(False, description=_ABOUT_THE_GUARD)


class AuditConfig(AnyType):
    repair: bool = Field(False, description="Put right what is found.")
    allow_mass_change: bool = Field(False, description=_ABOUT_THE_GUARD)


def audit_definitions(
    names: Names, cadence: Cadence, executor: dg.ExecutorDefinition
) -> dg.Definitions:
    @step_asset(names, deps=[names.asset("created_configs"), names.asset("updated_configs")])
    def config_drift(step: Step, config: DriftConfig) -> Output:
        """Configs that were deleted, changed or doubled inside PLG. Fails while any is left."""
        console, by_default = step.console, step.console.settings.plg_audit_repair
        require_ready(console, [step.data_type])
        console.read(lambda connection: skip_if_paused(connection, step.data_type))
        try:
            result = auditing.audit(
                console,
                step.plg.client(),
                [step.data_type],
                repair=by_default if config.repair is None else config.repair,
                allow_mass_change=config.allow_mass_change,
            )
        except NotAuditable as reason:
            raise Skipped(str(reason)) from None
        summary = auditing.summarise_drift(result.reports[0])
        return step.output(summary, _details(result), " ".join(result.problems))

    job = asset_job(names, AUDIT_JOB, [CONFIG_DRIFT], executor)

    @dg.schedule(
        cadence.crons[AUDIT_JOB],
        name=f"{job.name}_schedule",
        description=job.description,
        job=job,
        default_status=cadence.schedule_status,
    )
    def tick(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        if is_under_way(context.instance, job.name, _SILENCE_SECONDS):
            return dg.SkipReason("the last audit has not ended")
        return [dg.RunRequest(each.name, partition_key=each.name) for each in names.data_types]

    by_hand = OperatorJob(audit, "compare_configs", AuditConfig).build(names, executor)
    return dg.Definitions(assets=[config_drift], jobs=[job, by_hand], schedules=[tick])


def audit(context: dg.OpExecutionContext, names: Names, config: AuditConfig) -> Answer:
    """Compare PLG's configs with the ledger, and repair what differs if asked to."""
    with open_console(context, names) as console:
        result = auditing.audit(
            console,
            plg_resource(context, names).client(),
            config.types(console),
            repair=config.repair,
            allow_mass_change=config.allow_mass_change,
        )
    summary = ". ".join(map(auditing.summarise_audit, result.reports))
    return Answer(summary, _details(result), " ".join(result.problems))


def _details(result: auditing.AuditResult) -> Metadata:
    examples = map(auditing.example_cells, result.examples)
    return {**result.totals, "preview": table(auditing.EXAMPLE_COLUMNS, examples)}
