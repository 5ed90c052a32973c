"""The file that `resolve` writes for an operator to fill in, and reads back."""

from collections.abc import Sequence
from pathlib import Path

from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.importer.cells import BadCell, integer
from plg_crawler_assets.importer.readers import read_sheet
from plg_crawler_assets.importer.sheets import Layout, Unusable
from plg_crawler_assets.operations.actions import list_parked
from plg_crawler_assets.operations.csv_export import write_csv

_LAYOUT = Layout("A file of parked rows", ("row_id", "config_id"))


def export_parked(console: Console, data_type: DataType, path: Path) -> int:
    rows = ((row.row_id, None, row.target) for row in list_parked(console, data_type))
    return write_csv(path, (*_LAYOUT.columns, "target"), rows)


def read_config_ids(path: Path, *, resend: bool) -> dict[int, int | None]:
    """By row id. A line with no config_id is left out, or with `resend` stands as None."""
    sheet = read_sheet(path, _LAYOUT, None, None)
    positions = [sheet.header.positions.get(name) for name in _LAYOUT.columns]
    given: dict[int, int | None] = {}
    for number, cells in sheet.lines:
        try:
            row_id, config_id = (_id(cells, at) for at in positions)
            if config_id is None and (row_id is None or not resend):
                continue
            if row_id is None:
                raise BadCell("it has no row_id")
            if given.setdefault(row_id, config_id) != config_id:
                raise BadCell(f"row {row_id} has another config_id above")
        except BadCell as cause:
            raise SyncError(f"Line {number}: {cause}. Nothing was resolved.") from None
    if not given:
        raise SyncError(f"{path} has no config_id filled in. Nothing was resolved.")
    return given


def _id(cells: Sequence[str], at: int | None) -> int | None:
    cell = cells[at] if at is not None and at < len(cells) else ""
    for part in (cells, cell):
        if isinstance(part, Unusable):
            raise BadCell(part)
    return integer(cell)
