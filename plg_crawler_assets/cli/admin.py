"""The commands that change the console: `init`, `import`, `retry`, `resolve`, `pause`, `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from plg_crawler_assets.cli.options import AnyType, MallId, OneType, chosen_types, open_console
from plg_crawler_assets.cli.output import fail, progress, say, say_table, warn
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.domain.errors import UsageError
from plg_crawler_assets.domain.models import count_of
from plg_crawler_assets.settings import Settings

if TYPE_CHECKING:
    from plg_crawler_assets.importer import ImportOptions, ImportReport
    from plg_crawler_assets.operations.actions import ActionReport

_Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="If the file is not UTF-8, UTF-16 or cp932.")
]
_Filler = Annotated[int | None, typer.Option(metavar="N", help="For rows that give none.")]
RowIds = Annotated[
    list[int] | None, typer.Option("--id", metavar="ID", help="A row's id; may be repeated.")
]


def init(
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Trust that PLG holds the Sent rows' values.")
    ] = False,
    resend: Annotated[
        bool, typer.Option("--resend", help="Update every config at the next pass.")
    ] = False,
    sql: Annotated[
        bool, typer.Option("--sql", help="Print the DDL that is due, and run none.")
    ] = False,
    create_console_tables: Annotated[
        bool, typer.Option("--create-console-tables", help="Also create the wishlist tables.")
    ] = False,
) -> None:
    """Create the ledger, or migrate it after an upgrade."""
    from plg_crawler_assets.operations.initialise import StatusCount, initialise, missing_ddl

    def show(counts: list[StatusCount]) -> None:
        if counts:
            say_table(("data type", "sending_status", "with a config id", "without"), counts)

    if adopt and resend:
        raise UsageError("Give --adopt or --resend, not both.")
    with open_console(patient=True) as console:
        create_console_tables |= console.settings.gb_console_url is None
        if sql:
            print(missing_ddl(console, warn, with_console_tables=create_console_tables), end="")
            return
        is_new = initialise(
            console,
            "adopt" if adopt else "resend" if resend else None,
            create_console_tables=create_console_tables,
            show=show,
            tell=lambda each, note: (warn if note.warns else say)(f"{each}: {note.text}"),
        )
        say(f"The ledger in {console.address} is {'ready' if is_new else 'up to date'}.")
    if resend:
        say("The next update pass sends every config again.")
    elif adopt and not is_new:
        say("--adopt changes nothing on a ledger that exists.")


def import_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV or xlsx.")],
    data_type: OneType,
    mall_id: _Filler = None,
    schedule_id: _Filler = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and count only.")] = False,
    with_reviews: Annotated[
        bool, typer.Option("--with-reviews", help="Give each product its review row.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Import the good rows though some are bad.")
    ] = False,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where several sheets hold a wishlist.")
    ] = None,
    encoding: _Encoding = None,
) -> None:
    """Add a wishlist's rows, skipping those already present.

    Headers are the table's column names. The limits are 200 MB unpacked and 2 million rows.
    """
    from plg_crawler_assets.importer import ImportOptions, import_wishlist

    chosen = data_type_named(data_type)
    options = ImportOptions(mall_id, schedule_id, dry_run, with_reviews, skip_bad, sheet, encoding)
    with open_console(patient=True) as console, progress("import") as show:
        if not Settings.load().gb_console_url and console.file and not console.file.exists():
            from plg_crawler_assets.operations.initialise import initialise

            initialise(console, create_console_tables=True)
        report = import_wishlist(console, file, chosen, options, show)
    _tell(report, chosen, options)


def _tell(report: "ImportReport", data_type: DataType, options: "ImportOptions") -> None:
    checked, added = report.checked, report.added
    if report.read_as:
        warn(str(report.read_as))
    if report.ignored_columns:
        warn(f"Ignored columns: {', '.join(report.ignored_columns)[:500]}")
    for line, cause in checked.problems:
        warn(f"line {line}: {cause}")
    if unlisted := checked.bad - len(checked.problems):
        warn(f"and {unlisted:,} more")
    if added is None:
        bad = count_of(checked.bad, "bad row")
        fail(f"{bad}, so nothing was imported. Correct the file, or give --skip-bad.")
    rows = count_of(added.rows, f"{data_type} row")
    if options.with_reviews:
        rows += f" and {count_of(added.reviews, 'review row')}"
    skipped = {
        "already present": len(checked.wanted) - added.rows,
        "repeated in the file": checked.repeats,
        "bad": checked.bad,
    }
    causes = ", ".join(f"{count:,} {cause}" for cause, count in skipped.items() if count)
    verb = "Would add" if options.dry_run else "Added"
    say(f"{verb} {rows}." + (causes and f" Skipped {causes}."))


def retry(
    data_type: AnyType = None,
    row_ids: RowIds = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only where PLG's message contains this.")
    ] = None,
    only: Annotated[
        Literal["errors", "crawls"] | None,
        typer.Option(help="Only Error rows, or only failed crawls."),
    ] = None,
    mall_id: MallId = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="At most so many rows in all.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the rows.")] = False,
) -> None:
    """Send Error rows now, and have failed crawls tried again."""
    from plg_crawler_assets.operations import actions
    from plg_crawler_assets.plg_api.client import PlgClient

    data_types = chosen_types(data_type)
    with open_console() as console:
        plg = PlgClient(console.settings)
        _show_action(
            actions.retry(
                console,
                plg,
                data_types,
                row_ids=row_ids or (),
                reason=reason,
                only=only,
                mall_id=mall_id,
                limit=limit,
                dry_run=dry_run,
            )
        )


def resolve(
    data_type: OneType,
    row_ids: RowIds = None,
    config_id: Annotated[
        int | None, typer.Option(help="The config that PLG made for --id.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Columns row_id and config_id.")
    ] = None,
    resend: Annotated[
        bool,
        typer.Option(
            "--resend",
            help="PLG made none: create again those of --id, of empty --csv lines, or all.",
        ),
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the parked rows, to fill in for --csv."),
    ] = None,
    encoding: _Encoding = None,
) -> None:
    """List parked creates, or say what PLG made of them."""
    from plg_crawler_assets.operations import resolve as operation
    from plg_crawler_assets.plg_api.client import PlgClient

    chosen, ids = data_type_named(data_type), row_ids or []
    if sum((config_id is not None, bool(csv) or resend, bool(export))) > 1:
        raise UsageError("Give one of --config-id, --export, and --csv or --resend.")
    if len(ids) != 1 if config_id is not None else ids and (csv or not resend):
        raise UsageError("Give one --id with --config-id, or any number with --resend.")
    with open_console() as console:
        if export:
            exported = operation.export_parked(console, chosen, export)
            say(f"Wrote {count_of(exported, 'row')} to {export}.")
        elif csv or resend or ids:
            ids = ids or [row.row_id for row in operation.list_parked(console, chosen)]
            given = (
                operation.read_config_ids(csv, encoding, resend=resend)
                if csv
                else dict.fromkeys(ids, config_id)
            )
            _show_action(
                operation.resolve_parked(console, PlgClient(console.settings), chosen, given)
            )
        elif parked := operation.list_parked(console, chosen):
            rows = ((row.row_id, row.target, row.detail) for row in parked)
            say_table(("parked row", "target that was sent", "why"), rows)
        else:
            say(f"No {chosen} row is parked.")


def pause(
    data_type: AnyType = None,
    note: Annotated[str | None, typer.Option(help="Shown by `status`.")] = None,
) -> None:
    """Stop syncing: schedules, sensors and commands all skip until `resume`."""
    from plg_crawler_assets.operations import actions

    data_types = chosen_types(data_type)
    with open_console() as console:
        _show_action(actions.pause(console, data_types, note))


def resume(data_type: AnyType = None) -> None:
    """Start syncing again."""
    from plg_crawler_assets.operations import actions

    data_types = chosen_types(data_type)
    with open_console() as console:
        _show_action(actions.resume(console, data_types))


def _show_action(report: "ActionReport") -> None:
    for line in report.lines:
        say(line)
    for problem in report.problems:
        warn(f"error: {problem}")
    if report.problems:
        raise typer.Exit(1)
