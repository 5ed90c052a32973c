"""A look through an xlsx file's parts, before a parser may spend time and memory on them."""

import io
import re
import zipfile
from dataclasses import dataclass

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.operations.wishlist.sheets import (
    HEADER_LINES,
    MAX_BYTES,
    MAX_ROWS,
    TOO_LARGE,
    TOO_LONG,
)

_STEP = 2**20
# Real sheets pack to about a tenth, since every cell carries its own address.
_MAX_RATIO = 100
_MAX_COLUMNS = 16_384
_FAR_ROW = re.compile(rb'<row r="([0-9]{7,18})')
_MERGE = re.compile(rb"mergeCell ref=[\"']([A-Z]+[0-9]+:[A-Z]+[0-9]+)[\"']")


@dataclass(frozen=True)
class Outline:
    rows: int
    merged: set[str]  # ranges such as B2:B5


def outline_sheets(content: bytes) -> dict[str, Outline]:
    """By each sheet's path. zipfile never unpacks more of a part than its declared size."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_BYTES:
            raise SyncError(TOO_LARGE)
        if not any(re.fullmatch(r"xl/workbook\w*\.xml", part.filename) for part in parts):
            raise SyncError(
                "The file is a zip archive but not an xlsx workbook."
                " Save the wishlist as CSV, TSV or xlsx."
            )
        sheets = (part for part in parts if part.filename.startswith("xl/worksheets/"))
        outlines = {part.filename: _outline(archive, part) for part in sheets}
        for part in parts:
            if part.file_size > max(4 * _STEP, _MAX_RATIO * part.compress_size):
                raise SyncError(
                    f"The file unpacks to over {_MAX_RATIO} times its size, as a zip bomb does."
                    " Save the wishlist as CSV."
                )
        return outlines


def _outline(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Outline:
    rows, tail = 0, b""
    merged: set[str] = set()
    with archive.open(part) as source:
        while chunk := source.read(_STEP):
            begun = chunk.count(b"<row")
            rows += begun
            if max([rows, *map(int, _FAR_ROW.findall(chunk))]) > MAX_ROWS + HEADER_LINES:
                raise SyncError(TOO_LONG)
            if not begun and chunk.count(b"<c ") + chunk.count(b"<c/") > _MAX_COLUMNS:
                raise SyncError(f"A row has over {_MAX_COLUMNS:,} cells, so the file is damaged.")
            merged.update(found.decode() for found in _MERGE.findall(tail + chunk))
            tail = chunk[-64:]
    return Outline(rows, merged)
