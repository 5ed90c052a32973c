"""Reading xlsx."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.operations.wishlist.archive import Outline, outline_sheets
from plg_crawler_assets.operations.wishlist.sheets import (
    HEADER_LINES,
    MAX_ROWS,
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
_KEPT_DIGITS = 15


def read_workbook(content: bytes, layout: Layout, name: str | None) -> Sheet:
    with _parsing():
        outlines = outline_sheets(content)
        book = _Book(content)
        titles = [each.title for each in book.written.worksheets if each.sheet_state == "visible"]
        if name is not None and name not in book.written.sheetnames:
            raise UsageError(f"There is no sheet {name!r}. The file has {_listed(titles)}.")
        headers = {
            title: header
            for title in (titles if name is None else [name])
            if (header := find_header(book.top(title), layout))
        }
        # A template's spare sheets have the header and nothing below it.
        filled = [t for t, h in headers.items() if any(n > h.line for n, _ in book.top(t))]
    if not headers:
        raise no_header(layout)
    if len(filled) > 1:
        raise UsageError(f"The sheets {_listed(filled)} each hold a wishlist. Choose with --sheet.")
    title = (filled or list(headers))[0]
    outline = outlines.get(book.written[title]._worksheet_path, Outline(0, set()))
    return Sheet(headers[title], _body(book, title, headers[title], outline), outline.rows)


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """openpyxl warns of styles that it skips, and raises any kind of error on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except SyncError:
        raise
    except Exception as error:
        cause = str(error.__cause__ or error).partition("\n")[0][:100] or type(error).__name__
        raise SyncError(f"The xlsx file is damaged ({cause}). Save it again.") from None


class _Book:
    """openpyxl gives formulas or their results. Only both show a formula that has no result."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self.written = self._load(data_only=False)

    @cached_property
    def _computed(self) -> Any:
        return self._load(data_only=True)

    def _load(self, *, data_only: bool) -> Any:
        file = io.BytesIO(self._content)
        book: Any = openpyxl.load_workbook(file, True, data_only=data_only, keep_links=False)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs declare too few rows
        return book

    def top(self, title: str) -> Iterator[Line]:
        lines = islice(self.lines(title, _HEADER_COLUMNS), 2 * HEADER_LINES)
        return ((number, cells) for number, cells in lines if any(cells))

    def lines(self, title: str, width: int) -> Iterator[tuple[int, list[str]]]:
        results, result_line = None, 0
        for number, row in enumerate(self.written[title].iter_rows(max_col=width), start=1):
            if any(cell.data_type == "f" for cell in row):
                results = results or self._computed[title].iter_rows(max_col=width)
                computed = next(islice(results, number - result_line - 1, None))
                result_line = number
                yield number, [_result(*pair) for pair in zip(row, computed, strict=True)]
            else:
                yield number, [_text(cell) for cell in row]


def _body(book: _Book, title: str, header: Header, outline: Outline) -> Iterator[Line]:
    """Cells merged down a column all take the value that is shown across them."""
    with _parsing():
        ranges = map(CellRange, outline.merged)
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


def _result(written: Any, computed: Any) -> str:
    if written.data_type != "f" or computed.value is not None or computed.data_type == "str":
        return _text(computed)
    formula = str(written.value)
    if formula.startswith('="') and formula.endswith('"') and formula.count('"') == 2:
        return formula[2:-1]
    return Unusable("is a formula with no saved result; open the file in a spreadsheet and save it")


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unusable(f"holds the spreadsheet error {value}")
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return Unusable(f"was turned into a date or time ({value}); format the column as text")
    shown_as = cell.number_format or ""
    if "%" in shown_as:
        return Unusable("was turned into a percentage; format the column as text")
    if abs(value) >= 10**_KEPT_DIGITS:
        return Unusable(
            f"is a number, of which a spreadsheet keeps only {_KEPT_DIGITS} digits;"
            " format the column as text and enter it again"
        )
    if value % 1:
        return repr(value)
    return Number(str(int(value)).zfill(0 if shown_as.strip("0") else len(shown_as)))
