"""`export`: writing records to a file, in bounded memory."""

import json
import tempfile
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path

from plg_crawler_assets.contract import fixed_columns
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.operations.files import whole_file, write_csv
from plg_crawler_assets.operations.records import Row

Writer = Callable[[Path, DataType, Iterable[Row]], int]

# JSON allows these in a string, but many readers of lines would split there.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def writer_for(path: Path) -> Writer:
    """The writer returns the number of rows."""
    match path.suffix.lower():
        case ".csv":
            return _to_csv
        case ".jsonl" | ".ndjson":
            return _to_json_lines
    raise UsageError("--out must end in .csv or .jsonl.")


def _to_json_lines(path: Path, _: DataType, rows: Iterable[Row]) -> int:
    count = 0
    with whole_file(path, "utf-8") as file:
        for row in rows:
            file.write(_line(row).translate(_LINE_ENDS))
            count += 1
    return count


def _to_csv(path: Path, data_type: DataType, rows: Iterable[Row]) -> int:
    """By way of a temporary file, since the last record may be the first to have some field."""
    header = dict.fromkeys(fixed_columns([data_type]))
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
            for row in rows:
                header |= dict.fromkeys(row)
                spool.write(_line(row))
            spool.seek(0)
            cells = ([row.get(name) for name in header] for row in map(json.loads, spool))
            return write_csv(path, list(header), cells)
    except OSError as error:
        raise SyncError(f"Cannot write a temporary file: {error.strerror}. Check TMPDIR.") from None


def _line(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False, default=datetime.isoformat) + "\n"
