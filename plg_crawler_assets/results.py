"""What the bundled crawler has found, for a script or a notebook."""

from collections.abc import Sequence

import pandas as pd

from plg_crawler_assets.contract import fixed_columns
from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.operations.records import RecordRows
from plg_crawler_assets.settings import Settings, load_env_file

__all__ = ["crawl_results"]

_DTYPES = {
    **dict.fromkeys(("row_id", "config_id", "mall_id", "position"), "Int64"),
    "crawled_at": "datetime64[us, UTC]",
}
_TEXT = "string[python]"


def crawl_results(data_type: str) -> pd.DataFrame:
    """The DataFrame that the asset of this name loads as. It reads the environment and `.env`."""
    load_env_file()
    return record_frame(RecordRows.configured(Settings.load()), [data_type_named(data_type)])


def record_frame(records: RecordRows, data_types: Sequence[DataType]) -> pd.DataFrame:
    fixed = fixed_columns(data_types)
    columns: dict[str, list[object]] = {name: [] for name in fixed}
    rows = (row for data_type in data_types for row in records.all(data_type))
    for before, row in enumerate(rows):
        for name in row:
            if name not in columns:
                columns[name] = [None] * before
        for name, cells in columns.items():
            cells.append(row.get(name))
    dtypes = {name: _DTYPES.get(name, _TEXT) for name in fixed}
    return pd.DataFrame(
        {
            name: pd.Series(cells, dtype=dtypes.get(name) or _dtype_of_field(cells))
            for name, cells in columns.items()
        }
    )


def _dtype_of_field(cells: list[object]) -> str:
    """Left to itself, pandas makes floats of integers that stand beside a null."""
    kinds = {type(cell) for cell in cells if cell is not None}
    largest = max((abs(cell) for cell in cells if isinstance(cell, int)), default=0)
    if kinds == {str}:
        return _TEXT
    if kinds == {int} and largest < 2**63:
        return "Int64"
    return "Float64" if kinds in ({float}, {int, float}) and largest <= 2**53 else "object"
