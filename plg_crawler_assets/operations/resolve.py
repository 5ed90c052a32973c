"""`resolve`: an operator says what PLG made of parked creates, one by one or in a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from plg_crawler_assets.console_db import admin, health
from plg_crawler_assets.console_db.database import Console
from plg_crawler_assets.console_db.health import Example
from plg_crawler_assets.console_db.intents import park_open_creates
from plg_crawler_assets.console_db.leases import Lease
from plg_crawler_assets.console_db.readiness import require_ready
from plg_crawler_assets.console_db.rules import RowView
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.enums import Operation
from plg_crawler_assets.domain.errors import Skipped, SyncError
from plg_crawler_assets.domain.identifiers import require_id
from plg_crawler_assets.importer.cells import BadCell, integer
from plg_crawler_assets.importer.readers import read_sheet
from plg_crawler_assets.importer.sheets import Layout, Unusable
from plg_crawler_assets.operations.actions import ActionReport, send_requested
from plg_crawler_assets.operations.files import write_csv
from plg_crawler_assets.plg_api.client import PlgClient

_LAYOUT = Layout("A file of parked rows", ("row_id", "config_id"))


def list_parked(console: Console, data_type: DataType) -> list[Example]:
    require_ready(console, [data_type])
    return health.parked_rows(RowView(console, data_type), limit=None)


def resolve_parked(
    console: Console, plg: PlgClient, data_type: DataType, config_ids: Mapping[int, int | None]
) -> ActionReport:
    """Give parked rows the ids that PLG made; None sends a row's create again. All or nothing."""
    require_ready(console, [data_type])
    view, since = RowView(console, data_type), console.read(console.now)
    try:
        with Lease(console, data_type, Operation.CREATE) as lease:
            if console.settings.holds_unknown_creates:
                park_open_creates(lease)
            _check_resolution(view, config_ids)
            admin.unpark(lease, config_ids)
    except Skipped as reason:
        raise SyncError(f"Nothing was resolved, since {reason}. Try again when it ends.") from None
    rows = len(config_ids)
    report = ActionReport(rows, [f"{data_type}: resolved {rows:,} parked rows"])
    send_requested(console, plg, data_type, since, report)
    return report


def _check_resolution(view: RowView, config_ids: Mapping[int, int | None]) -> None:
    parked = {row.row_id for row in health.parked_rows(view, limit=None)}
    if not_parked := sorted(config_ids.keys() - parked):
        raise SyncError(
            f"Row {not_parked[0]} of {view.data_type} is not parked. Nothing was resolved."
        )
    given = {row: require_id(config) for row, config in config_ids.items() if config is not None}
    holders = admin.holders_of(view, given.values())
    for row_id, config_id in given.items():
        if (holder := holders.setdefault(config_id, row_id)) != row_id:
            raise SyncError(
                f"Config {config_id} cannot be both row {row_id}'s and row {holder}'s."
                " Nothing was resolved."
            )


def export_parked(console: Console, data_type: DataType, path: Path) -> int:
    rows = ((row.row_id, None, row.target) for row in list_parked(console, data_type))
    return write_csv(path, (*_LAYOUT.columns, "target"), rows)


def read_config_ids(path: Path, encoding: str | None, *, resend: bool) -> dict[int, int | None]:
    """By row id. A line with no config_id is left out, or with `resend` stands as None."""
    sheet = read_sheet(path, _LAYOUT, None, encoding)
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
