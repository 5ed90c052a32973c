"""CSV for spreadsheets: UTF-8 with a BOM, which Japanese Excel needs, and no formulas."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from plg_crawler_assets.operations.whole_file import whole_file

# Japanese Excel starts a formula at the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\0\ufeff]*[=+\-@＝＋－＠]")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Returns the number of rows. Raises SyncError, and then leaves no half-written file."""
    count = 0
    with whole_file(path, "utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        for row in rows:
            writer.writerow(map(_cell, row))
            count += 1
    return count


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = value.isoformat() if isinstance(value, datetime) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text
