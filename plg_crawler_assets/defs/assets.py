"""The asset graph. Each asset is partitioned by data type.

wishlist tables ─┬─ pending_create ── created_configs
                 ├─ pending_update ── updated_configs
                 └─ failed_crawls ─── crawl_errors ── failing_crawls (in failures.py)

The assets are made by functions, since their keys and resources depend on `key_prefix`.
"""

import dagster as dg
from pydantic import Field

from plg_crawler_assets.console_db.previews import stored_changes, verdicts
from plg_crawler_assets.defs import metadata, refresh
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.steps import Output, Step, result_asset, set_asset
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.models import SendOptions
from plg_crawler_assets.operations.sync import summarise_marks, summarise_pull, summarise_send
from plg_crawler_assets.reconcile.pull_failures import mark_rows, pull_failures
from plg_crawler_assets.reconcile.send_configs import find_pending, send_pending

CREATE, UPDATE = Operation.CREATE, Operation.UPDATE


class UpdateConfig(dg.Config):
    allow_mass_change: bool = Field(
        False, description="For this run, let a large share of the configs be paused or forgotten."
    )


def create_assets(names: Names) -> list[dg.AssetsDefinition]:
    @set_asset(names)
    def pending_create(step: Step) -> Output:
        """Rows that need a config. Storing the set changes no row and sends nothing."""
        stored = find_pending(step.console, step.data_type, CREATE)
        details = metadata.of_set(stored, step.shown, CREATE)
        return step.output(metadata.pending_now(stored.size), details)

    @result_asset(names, after=pending_create)
    def created_configs(step: Step) -> Output:
        """Sends the stored creates to PLG, and writes each config's id to its row."""
        sent = send_pending(step.console, step.plg.client(), step.data_type, CREATE, SendOptions())
        refresh.after_sending(step, CREATE, sent)
        details = metadata.of_send(sent, step.shown)
        return step.output(summarise_send(sent, CREATE), details, sent.problem)

    return [pending_create, created_configs]


def update_assets(names: Names) -> list[dg.AssetsDefinition]:
    @set_asset(names)
    def pending_update(step: Step) -> Output:
        """Rows whose config is out of date. Storing the set changes no row or config."""
        stored = find_pending(step.console, step.data_type, UPDATE)
        changes = metadata.of_changes(stored_changes(step.console, step.data_type))
        details = changes | metadata.of_set(stored, step.shown, UPDATE)
        return step.output(metadata.pending_now(stored.size), details)

    @result_asset(names, after=pending_update)
    def updated_configs(step: Step, config: UpdateConfig) -> Output:
        """Sends the stored updates to PLG, and pauses the configs of deleted rows."""
        due = stored_changes(step.console, step.data_type)
        options = SendOptions(allow_mass_change=config.allow_mass_change)
        sent = send_pending(step.console, step.plg.client(), step.data_type, UPDATE, options)
        refresh.after_sending(step, UPDATE, sent)
        changes = metadata.of_changes(due, still_due=stored_changes(step.console, step.data_type))
        details = changes | metadata.of_send(sent, step.shown)
        return step.output(summarise_send(sent, UPDATE), details, sent.problem)

    return [pending_update, updated_configs]


def failure_assets(names: Names) -> list[dg.AssetsDefinition]:
    failing_now = metadata.link("failing_now", names.asset("failing_crawls"))

    @set_asset(names)
    def failed_crawls(step: Step) -> Output:
        """Failures pulled from PLG and not yet applied. Pulling changes no row."""
        pulled = pull_failures(step.console, step.plg.client(), step.data_type)
        details = failing_now | metadata.of_pull(pulled, step.shown)
        return step.output(summarise_pull(pulled), details, pulled.problem)

    @result_asset(names, after=failed_crawls)
    def crawl_errors(step: Step) -> Output | dg.MaterializeResult[None]:
        """Sets crawl_status to Error on the rows of the stored failures."""
        marked = mark_rows(step.console, step.data_type)
        refresh.after_marking(step, marked)
        outcomes = verdicts(step.console, step.data_type, marked.preview)
        details = failing_now | metadata.of_marks(marked, step.shown, outcomes)
        output = step.output(summarise_marks(marked), details)
        return output if marked.errors else refresh.as_the_same_version(step, output)

    return [failed_crawls, crawl_errors]
