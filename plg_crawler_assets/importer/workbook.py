"""Reading xlsx with openpyxl: the sheet that holds the wishlist, and what its cells show.

python-calamine is quicker, but reads #N/A and a formula with no result as an empty cell, which an
option would then fill, and does not tell a percentage from a number.
"""

import contextlib
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any
from xml.etree.ElementTree import iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.importer.archive import Outline, repack
from plg_crawler_assets.importer.sheets import (
    HEADER_LINES,
    KEPT_DIGITS,
    MAX_ROWS,
    RETYPE,
    TOO_LONG,
    Header,
    Layout,
    Line,
    Number,
    Sheet,
    Unusable,
    find_header,
    no_header,
)

_HEADER_COLUMNS = 500
# Date formats that openpyxl does not know. Japanese Excel shows a typed 1-2 with number 56.
_EAST_ASIAN_DATES = {*range(27, 37), *range(50, 59)}
_FORMAT_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|General', re.IGNORECASE)
_QUOTED_FORMULA = re.compile(r'="([^"]*)"')
_STRING, _RUN, _TEXT = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "r", "t"))
_DATE = Unusable(f"was turned into a date or time; {RETYPE}")

_Row = Sequence[ReadOnlyCell]


def read_workbook(content: bytes, layout: Layout, name: str | None) -> Sheet:
    """The sheet of that name, or else the one visible sheet that holds a wishlist."""
    with _parsing():
        book = _Book(content)
        if name is not None and name not in book.outlines:
            raise UsageError(f"There is no sheet {name!r}. The file has {_listed(book.visible)}.")
        tops = {title: book.top(title) for title in (book.visible if name is None else [name])}
    headers = {title: header for title in tops if (header := find_header(tops[title], layout))}
    if not headers:
        raise no_header(layout)
    # A template's spare sheets have the header and nothing below it.
    filled = [title for title, header in headers.items() if tops[title][-1][0] > header.line]
    if len(filled) > 1:
        raise UsageError(f"The sheets {_listed(filled)} each hold a wishlist. Choose with --sheet.")
    title = (filled or list(headers))[0]
    lines = _parsed(_body(book, title, headers[title]))
    return Sheet(headers[title], lines, book.outlines[title].rows)


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """One error for the many kinds that a damaged file raises, and none of openpyxl's warnings."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except SyncError:
        raise
    except Exception as error:
        first = error.__cause__ or error
        cause = str(first).partition("\n")[0][:100] or type(first).__name__
        raise SyncError(f"The xlsx file is damaged ({cause}). Save it again.") from None


def _parsed(lines: Iterator[Line]) -> Iterator[Line]:
    """A batch at a time, so that warnings are not silenced while the caller runs."""
    while True:
        with _parsing():
            batch = list(islice(lines, 1000))
        if not batch:
            return
        yield from batch


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """Only the text of the shared strings. openpyxl's own way also parses their fonts, which
        takes four times as long, and decodes the escape _x005F_, which `_unescaped` must see."""
        if (part := self.package.find(SHARED_STRINGS)) is None:  # type: ignore[no-untyped-call]
            return
        with self.archive.open(part.PartName[1:]) as xml:
            for _, node in iterparse(xml):
                if node.tag == _STRING:
                    runs = (node, *node.findall(_RUN))
                    self.shared_strings.append("".join([run.findtext(_TEXT, "") for run in runs]))
                    node.clear()


class _Book:
    def __init__(self, content: bytes) -> None:
        self._file, by_path = repack(content)
        reader = self._open(data_only=True)
        self._results = reader.wb
        self.outlines: dict[str, Outline] = {}  # by title
        for sheet, link in reader.parser.find_sheets():
            if link.Type.endswith("/worksheet"):
                if link.target not in by_path:
                    raise ValueError(f"it lacks {link.target}")
                self.outlines[sheet.name] = by_path[link.target]
        self.visible = [each for each in self.outlines if reader.wb[each].sheet_state == "visible"]

    @cached_property
    def _formulas(self) -> Any:
        """openpyxl gives a cell's result or its formula, so having both takes a second reading."""
        return self._open(data_only=False).wb

    def _open(self, *, data_only: bool) -> Any:
        """As `load_workbook`, but the reader also knows each sheet's path."""
        reader = _Reader(self._file, read_only=True, data_only=data_only, keep_links=False)
        reader.read()
        return reader

    def top(self, title: str) -> list[Line]:
        return list(islice(self.lines(title, None), HEADER_LINES + 1))

    def lines(self, title: str, width: int | None) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds something in its first `width` columns, with its number."""
        outline = self.outlines[title]
        rows = _rows(self._results[title], width)
        texts: Iterator[list[str]] = map(_texts, rows)
        if outline.doubtful_formulas:
            texts = _with_formulas(rows, _rows(self._formulas[title], width), outline)
        return ((number, cells) for number, cells in enumerate(texts, start=1) if any(cells))


def _with_formulas(
    results: Iterator[_Row], formulas: Iterator[_Row], outline: Outline
) -> Iterator[list[str]]:
    """The texts of each row, where a formula with no result says so."""
    arrays: list[CellRange] = []  # an array's formula is written only in its first cell
    for number, (row, written) in enumerate(zip(results, formulas, strict=False), start=1):
        cells = _texts(row)
        arrays = [each for each in arrays if each.max_row >= number]
        for at, cell in enumerate(written[:_HEADER_COLUMNS]):
            if isinstance(cell.value, ArrayFormula):
                arrays.append(CellRange(cell.value.ref))
            in_array = any(each.min_col <= at + 1 <= each.max_col for each in arrays)
            if (cell.data_type == "f" or in_array) and _lacks_result(row[at], outline):
                cells[at] = _without_result(cell, f"{get_column_letter(at + 1)}{number}")
        yield cells


def _rows(sheet: Any, width: int | None) -> Iterator[_Row]:
    sheet.reset_dimensions()  # the size that a sheet states is often wrong
    yield from sheet.iter_rows(max_col=width)


def _body(book: _Book, title: str, header: Header) -> Iterator[Line]:
    """The rows below the header. Cells merged down a column all take the value that is shown."""
    ranges = map(CellRange, book.outlines[title].merged)
    merged_until = {(each.min_row, each.min_col - 1): each.max_row for each in ranges}
    carried: dict[int, tuple[int, str]] = {}
    width = max(at for at, cell in enumerate(header.cells) if cell) + 1
    for number, cells in book.lines(title, width):
        if number - header.line > MAX_ROWS:
            raise SyncError(TOO_LONG)
        if number <= header.line:
            continue
        for at in header.positions.values() if merged_until else ():
            if until := merged_until.get((number, at)):
                carried[at] = until, cells[at]
            elif at in carried and number <= carried[at][0]:
                cells[at] = carried[at][1]
        yield number, cells


def _texts(row: _Row) -> list[str]:
    return list(map(_text, row[:_HEADER_COLUMNS]))


def _text(cell: ReadOnlyCell) -> str:
    """What the cell shows, or why that is no longer what was typed."""
    value: Any = cell.value
    kind = cell.data_type
    if value is None:
        return ""
    if kind == "b":
        return "TRUE" if value else "FALSE"
    if kind == "e":
        return Unusable(f"holds the spreadsheet error {str(value)[:20]}")
    if kind not in ("n", "d"):
        return _unescaped(str(value))
    format_id = cell.style_array.numFmtId
    if kind == "d" or format_id in _EAST_ASIAN_DATES:
        return _DATE
    return _number(value, cell.number_format if format_id else "General")


@lru_cache(4096)
def _number(value: float, number_format: str) -> str:
    signs = _FORMAT_LITERALS.sub("", number_format).partition(";")[0].strip()
    if "%" in signs:
        return Unusable(f"was turned into a percentage; {RETYPE}")
    if not abs(value) < 10**KEPT_DIGITS:
        return Unusable(
            f"is a number, of which a spreadsheet keeps only {KEPT_DIGITS} digits; {RETYPE}"
        )
    if value % 1:
        return f"{value:.{KEPT_DIGITS}g}"
    # A format of zeros alone, such as 000, pads the number to that many digits.
    return Number(str(int(value)).zfill(0 if signs.strip("0") else len(signs)))


def _unescaped(text: str) -> str:
    """A carriage return is stored as _x000D_, and an emoji may be two such halves."""
    if "_x" not in text:
        return text
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _lacks_result(result: ReadOnlyCell, outline: Outline) -> bool:
    if outline.uncalculated:
        return result.value in (None, 0, "0")  # such a writer stores 0 for want of a result
    # openpyxl gives None for a result of "" too, which is marked as text.
    return result.value is None and (result.data_type != "str" or outline.valueless_formulas)


def _without_result(formula: ReadOnlyCell, address: str) -> str:
    if quoted := _QUOTED_FORMULA.fullmatch(str(formula.value)):
        return quoted[1]
    return Unusable(
        f"is a formula with no saved result ({address});"
        " open the file in a spreadsheet, recalculate it and save it"
    )
