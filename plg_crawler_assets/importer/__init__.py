"""Importing a wishlist file: read it whole, check each row, then add those that are new."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.imports import OPTIONAL_COLUMNS, Added, Importer, column_limits
from plg_crawler_assets.domain.data_types import PRODUCT, REVIEWS, DataType
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.importer.readers import read_sheet
from plg_crawler_assets.importer.sheets import Layout, ReadAs
from plg_crawler_assets.importer.validate import Checked, RowChecker


@dataclass(frozen=True)
class ImportOptions:
    mall_id: int | None = None
    schedule_id: int | None = None
    dry_run: bool = False
    with_reviews: bool = False
    skip_bad: bool = False
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class ImportReport:
    checked: Checked
    ignored_columns: list[str]
    read_as: ReadAs | None  # None for UTF-8 and xlsx
    added: Added | None  # None where bad rows stopped the import


def import_wishlist(
    console: Console,
    path: Path,
    data_type: DataType,
    options: ImportOptions,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportReport:
    """Add the file's new rows in one transaction, or none if a row is bad and not skipped."""
    if options.with_reviews and data_type is not PRODUCT:
        raise UsageError("--with-reviews goes only with --data-type=product.")
    if options.mall_id is not None and "mall_id" not in data_type.own_columns:
        raise UsageError("A review takes its product's mall, so leave out --mall-id.")
    keys = (*console.map.require(data_type).own_columns, *OPTIONAL_COLUMNS)
    names = {key: console.map.column(data_type, key) for key in keys}
    layout = Layout(f"A {data_type} wishlist", keys, names, "url" if data_type is PRODUCT else None)
    sheet = read_sheet(path, layout, options.sheet, options.encoding)
    written = (data_type, REVIEWS) if options.with_reviews else (data_type,)
    limits = {each: column_limits(console, each) for each in written}
    defaults = {
        "mall_id": options.mall_id,
        "schedule_id": options.schedule_id,
        "status": console.codes.active[0],
    }
    checked = RowChecker(data_type, sheet, limits[data_type], defaults).check(progress)
    added = None
    if options.skip_bad or not checked.bad:
        importer = Importer(console, limits, options.dry_run, progress)
        try:
            added = importer.add_missing(data_type, checked.wanted)
        except SyncError as error:
            raise SyncError(f"{error} Nothing was imported.") from None
    return ImportReport(checked, sheet.header.ignored, sheet.read_as, added)
