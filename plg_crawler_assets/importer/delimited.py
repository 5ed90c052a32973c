"""Reading CSV and TSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.importer.charsets import encoding_of
from plg_crawler_assets.importer.sheets import (
    HEADER_LINES,
    MAX_ROWS,
    TOO_LONG,
    Header,
    Layout,
    Line,
    Sheet,
    Unusable,
    find_header,
    no_header,
)

_DELIMITERS = ",\t;|"
_LONGEST_LINE = 2**20


def read_delimited(content: bytes, layout: Layout, encoding: str | None) -> Sheet:
    # Ctrl-Z, with which some old Windows programs end a file.
    if content.endswith(b"\n\x1a"):
        content = content[:-1]
    text = io.TextIOWrapper(io.BytesIO(content), encoding_of(content, encoding), newline="")
    last_line = _count_lines(text)
    text.seek(0)
    top = [line.lstrip("\ufeff") for line in islice(text, HEADER_LINES)]
    found = [
        (header, delimiter)
        for delimiter in _DELIMITERS
        if (header := find_header(_each_alone(top, delimiter), layout))
    ]
    if not found:
        raise no_header(layout)
    header, delimiter = max(found, key=lambda each: (len(each[0].positions), len(each[0].cells)))
    if last_line - header.line > MAX_ROWS:
        raise SyncError(TOO_LONG)
    text.seek(0)
    return Sheet(header, _records(islice(text, header.line, None), delimiter, header), last_line)


def _count_lines(text: io.TextIOWrapper) -> int:
    feeds, returns, last = 0, 0, ""
    while chunk := text.read(_LONGEST_LINE):
        if len(chunk) == _LONGEST_LINE and "\n" not in chunk and "\r" not in chunk:
            raise SyncError("The file has a line of over a million characters: it is no wishlist.")
        feeds, returns, last = feeds + chunk.count("\n"), returns + chunk.count("\r"), chunk[-1]
        if max(feeds, returns) > MAX_ROWS + HEADER_LINES:
            raise SyncError(TOO_LONG)
    return max(feeds, returns) + (last not in "\r\n")


def _each_alone(lines: Iterable[str], delimiter: str) -> Iterator[Line]:
    """So that a stray quote in a title cannot swallow the header."""
    for number, line in enumerate(lines, start=1):
        yield number, next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])


def _records(lines: Iterable[str], delimiter: str, header: Header) -> Iterator[Line]:
    # Where the header has a space after each delimiter, that space is no part of a keyword.
    spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    first = header.line + 1
    width, number = len(header.cells), first
    while True:
        try:
            for cells in reader:
                if len(cells) > width and "".join(cells[width:]).strip():
                    cause = f"it has more cells than the header; quote a value with {delimiter!r}"
                    yield number, Unusable(cause)
                else:
                    yield number, cells
                number = first + reader.line_num
            return
        except csv.Error as error:
            last = first + reader.line_num - 1
            reach = f", up to line {last}" if last > number else ""
            if "field limit" in str(error) and not reach:
                yield number, Unusable("a cell is far too long")
            else:
                yield number, Unusable(f'a quote (") is unclosed or not doubled{reach}')
            number = last + 1
