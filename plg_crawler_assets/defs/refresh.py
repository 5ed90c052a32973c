"""Keeping the other assets' pages true once a step has changed rows.

An asset's page shows its last materialisation. Left alone, it would go on listing rows as pending,
and counting them under their old status, after they were sent.
"""

import dagster as dg

from plg_crawler_assets.console_db.pending import survey_pending
from plg_crawler_assets.console_db.reports import summarise_source
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.defs import metadata
from plg_crawler_assets.defs.names import STAGES
from plg_crawler_assets.defs.notices import refusals
from plg_crawler_assets.defs.run_status import last_materialisation
from plg_crawler_assets.defs.steps import Output, Step
from plg_crawler_assets.defs.tables import DATA_VERSION, table_reports
from plg_crawler_assets.domain.crawl_results import MarkReport
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import SendReport


def after_sending(step: Step, operation: Operation, sent: SendReport) -> None:
    if sent.rows:
        _report_table(step)
        step.context.log_event(refusals(step.names, step.console, step.data_type))
    _report_pending(step, operation)


def after_marking(step: Step, marked: MarkReport) -> None:
    if marked.errors or marked.successes:
        _report_table(step)


def as_the_same_version(step: Step, output: Output) -> dg.MaterializeResult[None]:
    """For a step that changed nothing, so that Dagster calls nothing downstream out of date."""
    context = step.context
    last = last_materialisation(context.instance, context.asset_key, step.data_type.name)
    version = last and last.tags and last.tags.get(DATA_VERSION)
    kept = dg.DataVersion(version) if version else None
    return dg.MaterializeResult(metadata=output.metadata, data_version=kept)


def _report_table(step: Step) -> None:
    """Unless it would say the same again, as it does after a success that follows a success."""
    summary = summarise_source(step.console, step.data_type)
    for event in table_reports(step.names, step.console, step.data_type, summary):
        last = last_materialisation(step.context.instance, event.asset_key, event.partition)
        if last is None or last.metadata != event.metadata:
            step.context.log_event(event)


def _report_pending(step: Step, operation: Operation) -> None:
    """The stored set stays as it is, for the assets downstream that have yet to load it."""
    key, partition = step.names.asset(STAGES[operation].set_asset), step.data_type.name
    last = last_materialisation(step.context.instance, key, partition)
    if last is None or not metadata.lists_rows(last):
        return
    by_reason, _ = survey_pending(RowView(step.console, step.data_type), operation)
    details = metadata.of_worked_set(last, sum(tally.rows for tally in by_reason.values()))
    # With the same tags it is the same version, and nothing downstream is out of date.
    step.context.log_event(
        dg.AssetMaterialization(key, metadata=details, partition=partition, tags=last.tags)
    )
