"""What the bundled crawler has found, for a script or a notebook."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import pandas as pd

from plg_crawler_assets.domain.data_types import DataType, data_type_named
from plg_crawler_assets.operations.columns import Columns, Kind, View
from plg_crawler_assets.operations.records import RecordRows, read_since
from plg_crawler_assets.settings import Settings, load_env_file

__all__ = ["crawl_results"]

# Left to itself, pandas makes floats of integers that stand beside a null.
_DTYPES = {
    Kind.INTEGER: "Int64",
    Kind.FLOAT: "Float64",
    Kind.TEXT: "string[python]",
    Kind.TIME: "datetime64[us, UTC]",
    Kind.MIXED: "object",
}


def crawl_results(
    data_type: str, view: str = "all", since: date | timedelta | str | None = None
) -> pd.DataFrame:
    """Every record, each row's `latest` good run, or the `changes` from run to run.

    `since` keeps what was crawled from then on: a time, in UTC unless it has a zone, or a span
    such as "7d". It reads the environment and `.env`.
    """
    chosen = [data_type_named(data_type)], View.named(view), read_since(since)
    load_env_file()
    return record_frame(RecordRows.configured(Settings.load()), *chosen)


def record_frame(
    records: RecordRows, data_types: Sequence[DataType], view: View, since: datetime | None = None
) -> pd.DataFrame:
    columns = Columns(view, data_types)
    cells: dict[str, list[object]] = {}
    rows = (row for data_type in data_types for row in records.read(data_type, view, since))
    count = 0
    for row in rows:
        columns.note(row)
        for name in row.keys() - cells.keys():
            cells[name] = [None] * count
        for name, column in cells.items():
            column.append(row.get(name))
        count += 1
    return pd.DataFrame(
        {
            name: pd.Series(cells.get(name) or [None] * count, dtype=_DTYPES[kind])
            for name, kind in columns.kinds().items()
        }
    )
