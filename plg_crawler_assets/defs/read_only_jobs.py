"""The jobs that change nothing: `status`, `explain`, `plan` and `doctor`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import dagster as dg
from pydantic import Field

from plg_crawler_assets.defs.jobs import Answer, AnyType, OneType, OperatorJob
from plg_crawler_assets.defs.metadata import Metadata, as_text, of_chart, records, table
from plg_crawler_assets.defs.names import Names
from plg_crawler_assets.defs.resources import (
    console_resource,
    errors_as_failures,
    open_console,
    plg_resource,
)
from plg_crawler_assets.operations import explain as explaining
from plg_crawler_assets.operations.doctor import diagnose
from plg_crawler_assets.operations.plan import Plan
from plg_crawler_assets.operations.status import read_status
from plg_crawler_assets.settings import OAUTH_SETTINGS

_IN_BRIEF = (
    *("data_type", "rows", "sending_status", "crawl_status"),
    *("pending_create", "pending_update", "parked", "paused_since"),
)


class StatusConfig(AnyType):
    exact: bool = Field(False, description="Compare every row, however large the table.")


class ExplainConfig(OneType):
    row_id: int | None = Field(None, description="Give one of row_id, config_id and target.")
    config_id: int | None = Field(None, description="The id that PLG gave the row's config.")
    target: str | None = Field(None, description="An input, a category id or a keyword.")


class PlanConfig(AnyType):
    limit: int = Field(20, ge=0, le=1000, description="Rows to list for each pass.")
    show_request: bool = Field(False, description="Show the first request, less its token.")


def status(context: dg.OpExecutionContext, names: Names, config: StatusConfig) -> Answer:
    """Show where each data type stands."""
    with open_console(context, names) as console:
        found = [
            asdict(each) for each in read_status(console, config.types(console), exact=config.exact)
        ]
    brief = [{fact: each[fact] for fact in _IN_BRIEF} for each in found]
    header = ["fact", *(each.pop("data_type") for each in found)]
    rows = ([fact, *(each[fact] for each in found)] for fact in found[0])
    details: Metadata = {"in brief": records(brief), "status": table(header, rows)}
    return Answer("Where each data type stands.", details)


def explain(context: dg.OpExecutionContext, names: Names, config: ExplainConfig) -> Answer:
    """Say why a row is in the state that it is in."""
    with open_console(context, names) as console:
        ids = {"row_id": config.row_id, "config_id": config.config_id}
        plg = plg_resource(context, names).load_settings()
        found = explaining.explain(console, config.type(), **ids, target=config.target, plg=plg)
    details: Metadata = {
        f"row {row.row_id} {name}" if len(found) > 1 else name: fact
        for row in found
        for name, fact in _facts(row)
    }
    return Answer(" ".join(f"Row {row.row_id}: {row.state}" for row in found), details)


def _facts(row: explaining.Explanation) -> Iterator[tuple[str, str | dg.MetadataValue[Any]]]:
    charts = row.crawl.charts if row.crawl else []
    yield from ((f"chart {n}", of_chart(each)) for n, each in enumerate(charts, 1))
    for name in (
        *("sending_status", "crawl_status", "config_id", "acknowledged_at"),
        *("last_error", "refusals", "next_attempt"),
    ):
        if fact := getattr(row, name):
            yield name, as_text(fact) or ""
    if fields := row.current or row.acknowledged:
        sides = (row.acknowledged, row.current)
        # Quoted, so that a trailing space shows.
        rows = ([name, *(side and repr(side[name]) for side in sides)] for name in fields)
        yield "values", table(("field", "PLG acknowledged", "the row now"), rows)
    if crawl := row.crawl:
        yield from (
            (name.replace(" ", "_"), as_text(fact) or "") for name, fact in crawl.facts().items()
        )
        if crawl.values:
            yield "crawled_values", records(crawl.values)
    if row.failures:
        yield "failures", records(list(map(asdict, row.failures)))
    if row.history:
        yield "history", records(list(map(asdict, row.history)))


def plan(context: dg.OpExecutionContext, names: Names, config: PlanConfig) -> Answer:
    """Show what the next passes would send. Writes nothing, and works before `init`."""
    with open_console(context, names) as console:
        planned = Plan(console, config.types(console))
        counts, notes = planned.counts(), list(planned.notes())
        details: Metadata = {"counts": records(counts)} if counts else {}
        if changes := planned.first_changes(config.limit):
            own = ("data_type", "action", "row_id", "config_id", "target", "reason")
            rows = ([*(getattr(c, name) for name in own), c.changed_in_words] for c in changes)
            details["changes"] = table([*own, "changed"], rows)
        if config.show_request and (request := planned.first_request()):
            # Not JSON metadata, in which a browser would round big ids.
            details["request"] = json.dumps(request, ensure_ascii=False)
    headline = "What the next passes would send." if counts else "Nothing to send."
    return Answer(" ".join([headline, *notes]), details)


def doctor(context: dg.OpExecutionContext, names: Names, _: dg.Config) -> Answer:
    """Check the database, the ledger, PLG and the rows. Fails if something blocks syncing."""
    with errors_as_failures():
        plg = plg_resource(context, names).load_settings()
        api = {
            name: getattr(plg, name) for name in ("plg_api_url", "plg_api_token", *OAUTH_SETTINGS)
        }
        settings = console_resource(context, names).load_settings()
        found = diagnose(settings.model_copy(update=api))
    details: Metadata = {"findings": records(list(map(asdict, found)))}
    if faults := [asdict(each) for each in found if each.level != "ok"]:
        details = {"to look at": records(faults), **details}
    if blocks := [each.message for each in found if each.level == "blocks"]:
        return Answer("Syncing cannot work.", details, " ".join(blocks))
    return Answer("Nothing blocks syncing.", details)


READ_ONLY_JOBS = (
    OperatorJob(status, "show_status", StatusConfig),
    OperatorJob(explain, "explain_row", ExplainConfig),
    OperatorJob(plan, "plan_changes", PlanConfig),
    OperatorJob(doctor, "diagnose", dg.Config),
)
