"""`import`: a wishlist file into the console's tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plg_crawler_assets.cli.options import OneType, open_console
from plg_crawler_assets.cli.progress import progress
from plg_crawler_assets.cli.terminal import fail, say, warn
from plg_crawler_assets.domain.data_types import DataType, data_type_named

if TYPE_CHECKING:
    from plg_crawler_assets.importer import ImportOptions, ImportReport

_Filler = Annotated[int | None, typer.Option(metavar="N", help="For rows that give none.")]


def register(app: typer.Typer) -> None:
    app.command("import")(import_file)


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
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="If not UTF-8, UTF-16 or cp932.")
    ] = None,
) -> None:
    """Add a wishlist's rows, skipping those already present.

    Headers are the table's column names. The limits are 200 MB unpacked and 2 million rows.
    """
    from plg_crawler_assets.importer import ImportOptions, import_wishlist

    chosen = data_type_named(data_type)
    options = ImportOptions(mall_id, schedule_id, dry_run, with_reviews, skip_bad, sheet, encoding)
    with open_console() as console, progress("import") as show:
        report = import_wishlist(console, file, chosen, options, show)
    _tell(report, chosen, options)


def _tell(report: "ImportReport", data_type: DataType, options: "ImportOptions") -> None:
    checked, added = report.checked, report.added
    if report.ignored_columns:
        warn(f"Ignored columns: {', '.join(report.ignored_columns)[:500]}")
    for line, cause in checked.problems:
        warn(f"line {line}: {cause}")
    if unlisted := checked.bad - len(checked.problems):
        warn(f"and {unlisted:,} more")
    if added is None:
        bad = _count(checked.bad, "bad row")
        fail(f"{bad}, so nothing was imported. Correct the file, or give --skip-bad.")
    rows = _count(added.rows, f"{data_type} row")
    if options.with_reviews:
        rows += f" and {_count(added.reviews, 'review row')}"
    skipped = {
        "already present": len(checked.wanted) - added.rows,
        "repeated in the file": checked.repeats,
        "bad": checked.bad,
    }
    causes = ", ".join(f"{count:,} {cause}" for cause, count in skipped.items() if count)
    verb = "Would add" if options.dry_run else "Added"
    say(f"{verb} {rows}." + (causes and f" Skipped {causes}."))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
