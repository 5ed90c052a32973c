"""Reading xlsx: finding the sheet that holds the wishlist."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from plg_crawler_assets.domain.errors import SyncError, UsageError
from plg_crawler_assets.importer.archive import Archive
from plg_crawler_assets.importer.sheets import (
    HEADER_LINES,
    MAX_ROWS,
    TOO_LONG,
    Header,
    Layout,
    Line,
    Sheet,
    find_header,
    no_header,
)
from plg_crawler_assets.importer.xlsx_cells import (
    CellReader,
    column_at,
    number_formats,
    shared_strings,
)

_HEADER_COLUMNS = 500


def read_workbook(content: bytes, layout: Layout, name: str | None) -> Sheet:
    with _parsing():
        book = _Book(Archive(content))
        if name is not None and name not in book.paths:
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
    return Sheet(headers[title], _body(book, title, headers[title]), book.outlines[title].rows)


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles))


@contextlib.contextmanager
def _parsing() -> Iterator[None]:
    """zipfile and the XML parsers raise many kinds of error on a damaged file."""
    try:
        yield
    except SyncError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:100] or type(error).__name__
        raise SyncError(f"The xlsx file is damaged ({cause}). Save it again.") from None


class _Book:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        main = next((p for p in archive.parts if re.fullmatch(r"xl/workbook\w*\.xml", p)), None)
        if main is None:
            raise SyncError(
                "The file is a zip archive but not an xlsx workbook."
                " Save the wishlist as CSV, TSV or xlsx."
            )
        self._links = self._read_links(main)
        self.paths: dict[str, str] = {}  # of the sheets, by title
        self.visible: list[str] = []
        for sheet in archive.items(main, "sheets"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            if path := self._links.get("worksheet", {}).get(link):
                self.paths[title := sheet.get("name", "")] = path
                self.visible += [title] * (sheet.get("state", "visible") == "visible")
        self.outlines = {title: archive.outline(path) for title, path in self.paths.items()}
        archive.refuse_a_bomb()
        self._cells = self._read_shared_parts()

    def _read_links(self, main: str) -> dict[str, dict[str, str]]:
        """The paths of the other parts, by their kind and id."""
        links: dict[str, dict[str, str]] = {}
        for link in self._archive.items(f"xl/_rels/{posixpath.basename(main)}.rels"):
            path = posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))).lstrip("/")
            links.setdefault(posixpath.basename(link.get("Type", "")), {})[link.get("Id", "")] = (
                path
            )
        return links

    def _read_shared_parts(self) -> CellReader:
        archive, strings, formats = self._archive, [], {}
        # Some programs link to a part that they had no need to write.
        for path in self._links.get("sharedStrings", {}).values():
            if path.lower() in archive.parts:
                strings = shared_strings(archive.items(path))
        for path in self._links.get("styles", {}).values():
            if path.lower() in archive.parts:
                custom, styles = (archive.items(path, each) for each in ("numFmts", "cellXfs"))
                formats = number_formats(custom, styles)
        return CellReader(strings, formats)

    def top(self, title: str) -> list[Line]:
        return list(islice(self.lines(title, _HEADER_COLUMNS), HEADER_LINES + 1))

    def lines(self, title: str, width: int) -> Iterator[tuple[int, list[str]]]:
        return self._cells.lines(self._archive.items(self.paths[title], "sheetData"), width)


def _body(book: _Book, title: str, header: Header) -> Iterator[Line]:
    """Cells merged down a column all take the value that is shown across them."""
    with _parsing():
        merged = book.outlines[title].merged_until.items()
        merged_until = {(first, column_at(column)): last for (first, column), last in merged}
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
