"""An operator's answer as one message of a run's log, which its page shows without a click."""

from collections.abc import Sequence
from itertools import islice

import dagster as dg
from rich.cells import cell_len, set_cell_size

from plg_crawler_assets.defs.metadata import Metadata

_ROWS = 8  # the page folds a message of over a dozen lines
_CELL_WIDTH = 110


def in_plain_text(summary: str, details: Metadata) -> str:
    """The summary, and the top of the first table."""
    tables = (each for each in details.values() if isinstance(each, dg.TableMetadataValue))
    lines = [_one_line(summary)]
    for table in islice(tables, 1):
        header = [column.name for column in table.schema.columns]
        rows = [[record.data[name] for name in header] for record in table.records[:_ROWS]]
        lines += _aligned([header, *rows]) if rows else []
        if more := len(table.records) - len(rows):
            lines.append(f"and {more:,} more, in the step's output")
    return "\n".join(lines)


def _aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [["-" if value is None else _one_line(value) for value in row] for row in rows]
    widths = [min(max(map(cell_len, column)), _CELL_WIDTH) for column in zip(*cells, strict=True)]
    # The last column is left whole, and wraps.
    return ["  ".join([*map(set_cell_size, row[:-1], widths), row[-1]]) for row in cells]


def _one_line(value: object) -> str:
    """The log also goes to a terminal, so control characters are spelled out."""
    return "".join(
        each if each.isprintable() or each == "\u3000" else ascii(each)[1:-1] for each in str(value)
    )
