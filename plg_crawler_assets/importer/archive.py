"""Making an xlsx archive fit for openpyxl, which has no limits and is strict about much.

The archive is held to our limits and copied with only what the cells depend on.
"""

import io
import re
import zipfile
from dataclasses import dataclass
from itertools import pairwise
from xml.sax.saxutils import quoteattr

from openpyxl.xml import constants

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.importer.sheets import (
    HEADER_LINES,
    MAX_BYTES,
    MAX_ROWS,
    TOO_LARGE,
    TOO_LONG,
)

_STEP = 2**20
_LARGEST_ELEMENT = 8 * 2**20
_SMALL_PART = 4 * 2**20
# Real sheets pack to about a tenth, since every cell carries its own address.
_MAX_RATIO = 100
_MAX_COLUMNS = 16_384

# The parts that are copied, by the name of their root element.
_KINDS = ("Relationships", "workbook", "styleSheet", "sst", "worksheet")
_CONTENT_TYPES = {"workbook": constants.XLSX, "sst": constants.SHARED_STRINGS}
_ROOT = re.compile(rb"<(\w+:)?(\w+)[^>]*>")
_ITEM = re.compile(rb"<(?:\w+:)?(?:row|si|xf)\b")
_ROW_NUMBER = re.compile(rb"""row(?<=[<:]row)\s(?:[^<>]*?\s)??r=["']([0-9]{1,18})["']""")
_MERGE = re.compile(rb"""mergeCell ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["']""")
_TARGET = re.compile(rb"""(?<=Target=)("[^"]*"|'[^']*')""")
# openpyxl refuses a whole workbook over a slip in any of these.
_UNUSED = re.compile(
    rb"<((?:\w+:)?(?:fonts|fills|borders|cellStyles|dxfs|colors|tableStyles|bookViews|definedNames))"
    rb"\b[^>]*(?<!/)>.*?</\1>",
    re.DOTALL,
)
_RESPELLED = {
    # Excel's "Strict Open XML" has namespaces of its own.
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": constants.SHEET_MAIN_NS.encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": constants.REL_NS.encode(),
}
_FORMULA_END = rb"(?:</f>|</\w+:f>|<(?:\w+:)?f\b[^<>]*/>)\s*+"
_WITHOUT_VALUE = re.compile(_FORMULA_END + rb"</")
_WITH_DOUBTFUL_VALUE = re.compile(_FORMULA_END + rb"(?!<v>[^<])")
_WITH_ZERO = re.compile(_FORMULA_END + rb"<v>0(?:\.0)?<")
# openpyxl takes this for set where a workbook leaves it out.
_RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


@dataclass(frozen=True)
class Outline:
    """What openpyxl does not tell of a sheet that it reads row by row."""

    rows: int
    merged: list[str]  # ranges, such as B5:B6
    doubtful_formulas: bool  # whether some formula may lack its result
    valueless_formulas: bool  # whether some formula has not even an empty one
    uncalculated: bool  # whether the writer left the results to the program that opens the file


def repack(content: bytes) -> tuple[io.BytesIO, dict[str, Outline]]:
    """The copy, and the outline of each of its sheets by path."""
    source = zipfile.ZipFile(io.BytesIO(content))
    parts = _checked_parts(source)
    books = (source.read(part) for kind, part in parts.values() if kind == "workbook")
    uncalculated = any(map(_RECALCULATE.search, books))
    outlines = {}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        copy.writestr(constants.ARC_CONTENT_TYPES, _manifest(parts))
        for path, (kind, part) in parts.items():
            xml = source.read(part)
            if kind == "worksheet":
                outlines[path] = _outline(xml, uncalculated)
            copy.writestr(constants.ARC_STYLE if kind == "styleSheet" else path, _tidy(kind, xml))
    return file, outlines


def _checked_parts(source: zipfile.ZipFile) -> dict[str, tuple[str, zipfile.ZipInfo]]:
    """The parts to copy and their kinds, by path. Only a megabyte is unpacked at a time."""
    # zipfile never unpacks more of a part than its declared size, so that size is checked.
    if sum(part.file_size for part in source.infolist()) > MAX_BYTES:
        raise SyncError(TOO_LARGE)
    parts = {}
    for part in source.infolist():
        with source.open(part) as stream:
            root = _ROOT.search(stream.read(2**14))
        path, kind = _path(part.filename), root[2].decode() if root else ""
        if kind == "worksheet":
            _check_rows(source, part)
        # The links of a sheet lead only to pictures and web pages, and can be many.
        if kind in _KINDS and "worksheets/_rels/" not in path:
            parts[path] = kind, part
    for part in source.infolist():
        if part.file_size > max(_SMALL_PART, _MAX_RATIO * part.compress_size):
            raise SyncError(
                f"The file unpacks to over {_MAX_RATIO} times its size, as a zip bomb does."
                " Save the wishlist as CSV."
            )
    return parts


def _check_rows(source: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> None:
    rows, numbers = 0, [0]
    with source.open(sheet) as stream:
        while chunk := stream.read(_STEP):
            begun = chunk.count(b"<row")
            rows += begun
            numbers = [numbers[-1], *map(int, _ROW_NUMBER.findall(chunk))]
            if max([rows, *numbers]) > MAX_ROWS + HEADER_LINES:
                raise SyncError(TOO_LONG)
            # openpyxl would pass over such rows in silence.
            if any(before >= after for before, after in pairwise(numbers)):
                raise ValueError("its rows are out of order")
            if not begun and chunk.count(b"<c ") + chunk.count(b"<c/") > _MAX_COLUMNS:
                raise SyncError(f"A row has over {_MAX_COLUMNS:,} cells, so the file is damaged.")


def _path(name: str) -> str:
    """Names in an archive are the same in any case, and some Windows programs write backslashes."""
    return name.lower().replace("\\", "/")


def _manifest(parts: dict[str, tuple[str, zipfile.ZipInfo]]) -> str:
    """Written anew, since some programs list a part that they had no need to write."""
    if not any(kind == "workbook" for kind, _ in parts.values()):
        raise SyncError(
            "The file is a zip archive but not an xlsx workbook."
            " Save the wishlist as CSV, TSV or xlsx."
        )
    listed = "".join(
        f'<Override PartName={quoteattr("/" + path)} ContentType="{_CONTENT_TYPES[kind]}"/>'
        for path, (kind, _) in parts.items()
        if kind in _CONTENT_TYPES
    )
    return f"<Types>{listed}</Types>"


def _outline(xml: bytes, uncalculated: bool) -> Outline:
    has_formulas = b"<f" in xml or b":f" in xml
    doubts = [_WITH_DOUBTFUL_VALUE, _WITH_ZERO] if uncalculated else [_WITH_DOUBTFUL_VALUE]
    return Outline(
        rows=xml.count(b"<row"),
        merged=[cells.decode() for cells in _MERGE.findall(xml)],
        doubtful_formulas=has_formulas and any(each.search(xml) for each in doubts),
        valueless_formulas=has_formulas and bool(_WITHOUT_VALUE.search(xml)),
        uncalculated=uncalculated,
    )


def _tidy(kind: str, xml: bytes) -> bytes:
    # Entities can swell a small file without end.
    if b"<!DOCTYPE" in xml:
        raise ValueError("it declares XML entities")
    if kind == "worksheet":
        xml = _rows_only(xml)
    elif kind == "Relationships":
        xml = _TARGET.sub(lambda target: _path(target[0].decode()).encode(), xml)
    elif kind != "sst":
        xml = _UNUSED.sub(b"", xml)
    for end in range(_LARGEST_ELEMENT, len(xml), _LARGEST_ELEMENT):
        if not _ITEM.search(xml, end - _LARGEST_ELEMENT, end):
            raise ValueError("an element is far too large")
    for old, new in _RESPELLED.items():
        xml = xml.replace(old, new)
    return xml


def _rows_only(xml: bytes) -> bytes:
    """The sheet without its views, links and rules."""
    root = _ROOT.search(xml)
    assert root  # by which the part was known for a sheet
    prefix = root[1] or b""
    start, end = xml.find(b"<%ssheetData" % prefix), xml.rfind(b"</%ssheetData>" % prefix)
    if end < 0:  # it is empty or cut short
        return xml
    # Where a sheet states no size, openpyxl reads all of it once more to look for one.
    size = b'<%sdimension ref="A1"/>' % prefix
    closing = b"</%ssheetData></%sworksheet>" % (prefix, prefix)
    return b"".join((xml[: root.end()], size, xml[start:end], closing))
