"""The commands that show how things stand: `status`, `failures`, `plan`, `explain` and checks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import AnyType, AsJson, MallId, chosen_types, open_console
from plg_crawler_assets.cli.output import say, say_json, say_table
from plg_crawler_assets.domain.data_types import data_type_named
from plg_crawler_assets.domain.errors import UsageError
from plg_crawler_assets.domain.models import count_of
from plg_crawler_assets.domain.time import clock_time, span
from plg_crawler_assets.settings import SettingError, Settings

if TYPE_CHECKING:
    from plg_crawler_assets.operations.crawl_report import CrawlReport
    from plg_crawler_assets.operations.doctor import Diagnosis
    from plg_crawler_assets.operations.explain import Explanation
    from plg_crawler_assets.operations.failures import FailureGroup
    from plg_crawler_assets.operations.plan import Change
    from plg_crawler_assets.operations.status import TypeStatus

_STATUS_HEADER = (
    *("data type", "rows", "sending_status", "crawl_status"),
    *("to create", "to update", "oldest", "parked", "last complete pull"),
)


def status(
    data_type: AnyType = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Compare every row, however large the table.")
    ] = False,
    as_json: AsJson = False,
    prometheus: Annotated[
        bool, typer.Option("--prometheus", help="Print Prometheus's text format.")
    ] = False,
) -> None:
    """Show where each data type stands."""
    from plg_crawler_assets.operations.status import read_status

    if as_json and prometheus:
        raise UsageError("Give --json or --prometheus, not both.")
    data_types = chosen_types(data_type)
    with open_console() as console:
        statuses = read_status(console, data_types, exact=exact)
    if prometheus:
        from plg_crawler_assets.operations.metrics import prometheus_text

        typer.echo(prometheus_text(console, statuses), nl=False)
    elif as_json:
        say_json({each.data_type: each for each in statuses})
    else:
        show_status(statuses)


def show_status(statuses: "list[TypeStatus]") -> None:
    say_table(_STATUS_HEADER, map(_status_cells, statuses))
    for each in statuses:
        if each.paused_since:
            note = f" ({each.pause_note})" if each.pause_note else ""
            say(f"{each.data_type}: paused since {clock_time(each.paused_since)}{note}")
        for operation, holder in each.leases.items():
            say(f"{each.data_type} {operation}: under way on {holder}")
        if not each.exact:
            say(f"{each.data_type}: edits to Sent rows since the last pass count only with --exact")


def _status_cells(each: "TypeStatus") -> list[str | None]:
    def counts(by_name: dict[str, int]) -> str | None:
        return ", ".join(f"{rows:,} {name}" for name, rows in sorted(by_name.items())) or None

    return [
        each.data_type,
        f"{each.rows:,}",
        counts(each.sending_status),
        counts(each.crawl_status),
        f"{each.pending_create:,}",
        f"{each.pending_update:,}",
        None if each.oldest_pending_seconds is None else span(each.oldest_pending_seconds),
        f"{each.parked:,}",
        clock_time(each.last_complete_pull) if each.last_complete_pull else "never",
    ]


def failures(
    data_type: AnyType = None,
    mall_id: MallId = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Export every row.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show which crawls are failing now, by data type, mall and reason."""
    from plg_crawler_assets.operations import failures as operation

    with open_console() as console:
        data_types = chosen_types(data_type)
        groups = operation.failure_groups(console, data_types, mall_id)
        exported = operation.export_failing(console, data_types, mall_id, csv) if csv else 0
    if as_json:
        listed = [vars(g) | {"since": g.since and f"{g.since:%Y-%m-%dT%H:%M:%SZ}"} for g in groups]
        say_json({"groups": listed})
        return
    if groups:
        header = ("data type", "mall", "rows", "since", "example rows", "reason")
        say_table(header, map(_group_cells, groups))
    say(operation.summarise_failures(groups))
    if csv:
        say(f"Wrote {count_of(exported, 'row')} to {csv}.")


def _group_cells(group: "FailureGroup") -> tuple[object, ...]:
    since = group.since and clock_time(group.since)
    examples = ", ".join(map(str, group.example_row_ids))
    return (group.data_type, group.mall_id, f"{group.rows:,}", since, examples, group.reason)


def plan(
    data_type: AnyType = None,
    limit: Annotated[int, typer.Option(min=0, max=10**6, help="Rows to list for each pass.")] = 20,
    show_request: Annotated[
        bool, typer.Option("--show-request", help="Print the first request, less its token.")
    ] = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Export every row.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what the next passes would send. Writes nothing, and works before `init`."""
    from plg_crawler_assets.operations.plan import Plan

    data_types = chosen_types(data_type)
    with open_console() as console:
        planned = Plan(console, data_types)
        counts, changes = planned.counts(), planned.first_changes(limit)
        notes = list(planned.notes())
        request = planned.first_request() if show_request else None
        if csv:
            notes.append(f"Wrote {count_of(planned.export(csv), 'row')} to {csv}.")
    if as_json:
        say_json({"counts": counts, "changes": changes, "notes": notes, "request": request})
        return
    _show_plan(counts, changes)
    for note in notes:
        say(note)
    if request:
        say()
        say_json(request)


def _show_plan(counts: list[dict[str, object]], changes: "list[Change]") -> None:
    if not counts:
        say("Nothing to send.")
        return
    say_table(("data type", "action", "rows", "why"), (list(each.values()) for each in counts))
    if changes:
        say()
        say_table(
            ("data type", "action", "row", "config id", "target", "changes"),
            (
                (
                    c.data_type,
                    c.action,
                    c.row_id,
                    c.config_id,
                    c.target,
                    c.changed_in_words or c.reason,
                )
                for c in changes
            ),
        )


def explain(
    data_type: Annotated[str, typer.Argument(metavar="T", help="The data type.")],
    row_id: Annotated[int | None, typer.Argument(metavar="[ID]", help="The row's id.")] = None,
    config_id: Annotated[int | None, typer.Option(help="Find the row by its config's id.")] = None,
    target: Annotated[
        str | None, typer.Option(help="Find rows by their input, category id or keyword.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say why a row is in the state that it is in."""
    from plg_crawler_assets.operations import explain as operation

    chosen = data_type_named(data_type)
    with open_console() as console:
        found = operation.explain(
            console, chosen, row_id=row_id, config_id=config_id, target=target
        )
    if as_json:
        say_json(found)
        return
    for at, each in enumerate(found):
        if at:
            say()
        _show_state(each)
        if each.crawl:
            _show_crawl(each.crawl)
        _show_past(each)


def _show_state(row: "Explanation") -> None:
    say(f"{row.data_type} {row.row_id}: {row.state}")
    facts = {
        "sending_status": row.sending_status,
        "crawl_status": row.crawl_status,
        "config id": row.config_id,
        "acknowledged": row.acknowledged_at and clock_time(row.acknowledged_at),
        "last error": row.last_error,
        "refusals in a row": row.refusals or None,
        "next attempt": row.next_attempt and clock_time(row.next_attempt),
    }
    for name, fact in facts.items():
        if fact is not None:
            say(f"  {name}: {fact}")
    if names := row.current or row.acknowledged:
        say()
        # Quoted, so that a trailing space shows.
        sides = [
            {k: repr(v) for k, v in (side or {}).items()}
            for side in (row.acknowledged, row.current)
        ]
        say_table(
            ("field", "PLG acknowledged", "the row now"),
            ([name, *(side.get(name) for side in sides)] for name in names),
        )


def _show_crawl(crawl: "CrawlReport") -> None:
    from plg_crawler_assets.operations.drawing import in_characters

    say()
    for name, fact in crawl.facts().items():
        say(f"  {name}: {fact}")
    if crawl.values:
        say()
        header = [name for name in crawl.values[0] if name != "url"]
        say_table(header, ([each.get(name) for name in header] for each in crawl.values))
    for chart in crawl.charts:
        for line in ("", chart.title, *in_characters(chart)):
            say(line)


def _show_past(row: "Explanation") -> None:
    if row.failures:
        say()
        failures = ((clock_time(f.at), f.verdict, f.message) for f in row.failures)
        say_table(("crawl failed at", "verdict", "PLG said"), failures)
    if row.history:
        say()
        say_table(
            ("history", "event", "config id", "target", "why"),
            (
                (
                    clock_time(entry.at),
                    entry.event,
                    entry.config_id,
                    entry.values and repr(next(iter(entry.values.values()))),
                    entry.message or entry.reason,
                )
                for entry in row.history
            ),
        )


def doctor(as_json: AsJson = False) -> None:
    """Check the database, the ledger, PLG and the rows. Exits 1 if something blocks syncing."""
    from plg_crawler_assets.operations.doctor import Diagnosis, diagnose

    try:
        found = diagnose(Settings.load())
    except SettingError as error:
        found = [Diagnosis("settings", "blocks", str(error))]
    _show_diagnoses(found, as_json)


def check_dialect(
    live_mall_id: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Also create and update paused configs in this mall of PLG."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check that PLG_DIALECT does what the pipeline relies on."""
    from plg_crawler_assets.operations.dialect_check import check_offline
    from plg_crawler_assets.operations.live_dialect_check import check_live

    settings = Settings.load()
    found = check_offline(settings)
    if live_mall_id is not None and all(each.level == "ok" for each in found):
        found += check_live(settings, live_mall_id)
    _show_diagnoses(found, as_json)


def _show_diagnoses(found: "list[Diagnosis]", as_json: bool) -> None:
    if as_json:
        say_json(found)
    else:
        for each in found:
            say(f"{each.level:<8} {each.subject}: {each.message}")
    if any(each.level == "blocks" for each in found):
        raise typer.Exit(1)
