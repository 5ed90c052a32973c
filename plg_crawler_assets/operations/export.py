"""`export`: writing records to a file, in bounded memory."""

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import IO

from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.operations.columns import Columns, Kind
from plg_crawler_assets.operations.files import whole_binary_file, whole_file, write_csv
from plg_crawler_assets.operations.records import Row

Writer = Callable[[Path, Columns, Iterable[Row]], int]

# JSON allows these in a string, but many readers of lines would split there.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
# Of JSON, for each of Parquet's row groups, which is held in memory.
_GROUP_CHARACTERS = 4_000_000
_READERS: dict[Kind, Callable[..., object]] = {
    Kind.INTEGER: int,
    Kind.FLOAT: float,
    Kind.TIME: datetime.fromisoformat,
}


def writer_for(path: Path) -> Writer:
    """The writer returns the number of rows."""
    match path.suffix.lower():
        case ".csv":
            return _to_csv
        case ".jsonl" | ".ndjson":
            return _to_json_lines
        case ".parquet":
            return _to_parquet
    raise UsageError("--out must end in .csv, .jsonl or .parquet.")


def _to_json_lines(path: Path, _: Columns, rows: Iterable[Row]) -> int:
    count = 0
    with whole_file(path, "utf-8") as file:
        for row in rows:
            file.write(_line(row).translate(_LINE_ENDS))
            count += 1
    return count


def _to_csv(path: Path, columns: Columns, rows: Iterable[Row]) -> int:
    with _spooled(columns, rows) as spool:
        header = list(columns.kinds())
        cells = ([row.get(name) for name in header] for row in map(json.loads, spool))
        return write_csv(path, header, cells)


def _to_parquet(path: Path, columns: Columns, rows: Iterable[Row]) -> int:
    """A column has one type there, so one of mixed values is written as text."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {
        Kind.INTEGER: pa.int64(),
        Kind.FLOAT: pa.float64(),
        Kind.TIME: pa.timestamp("us", "UTC"),
    }
    count = 0
    with _spooled(columns, rows) as spool, whole_binary_file(path) as file:
        kinds = columns.kinds()
        schema = pa.schema({name: types.get(kind, pa.string()) for name, kind in kinds.items()})
        with ParquetWriter(file, schema) as writer:
            while group := [*map(json.loads, spool.readlines(_GROUP_CHARACTERS))]:
                cells = {
                    name: _cells(group, name, _READERS.get(kinds[name], str)) for name in kinds
                }
                writer.write_table(pa.table(cells, schema))
                count += len(group)
    return count


def _cells(rows: list[Row], name: str, read: Callable[..., object]) -> list[object]:
    return [None if (cell := row.get(name)) is None else read(cell) for row in rows]


@contextlib.contextmanager
def _spooled(columns: Columns, rows: Iterable[Row]) -> Iterator[IO[str]]:
    """The rows in a temporary file, since the last may be the first to have some field."""
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
            for row in rows:
                columns.note(row)
                spool.write(_line(row))
            spool.seek(0)
            yield spool
    except OSError as error:
        raise SyncError(f"Cannot write a temporary file: {error.strerror}. Check TMPDIR.") from None


def _line(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False, default=datetime.isoformat) + "\n"
