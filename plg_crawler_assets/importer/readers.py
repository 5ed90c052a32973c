"""Telling what a file is by its content, since its name often says otherwise."""

from pathlib import Path

from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.importer.delimited import read_delimited
from plg_crawler_assets.importer.sheets import MAX_BYTES, TOO_LARGE, Layout, Sheet
from plg_crawler_assets.importer.workbook import read_workbook

_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "a legacy .xls or a workbook with a password",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"SQLite format 3": "a database",
    b"<?xml": "XML",
    b"<html": "a web page",
    b"<!DOCTYPE": "a web page",
}


def read_sheet(path: Path, layout: Layout, sheet: str | None, encoding: str | None) -> Sheet:
    content = _content(path)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, layout, sheet)
    for signature, kind in _OTHER_KINDS.items():
        if content.startswith(signature):
            raise SyncError(f"The file is {kind}. Save the wishlist as CSV, TSV or plain xlsx.")
    if not content:
        raise SyncError("The file is empty.")
    if sheet is not None:
        raise UsageError("--sheet goes only with an xlsx file.")
    return read_delimited(content, layout, encoding)


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SyncError(TOO_LARGE)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise SyncError(TOO_LARGE)
    return content
