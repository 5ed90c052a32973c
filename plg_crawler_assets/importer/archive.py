"""The XML parts of an xlsx file, read within limits on time and memory."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from xml.parsers import expat

from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.importer.sheets import (
    HEADER_LINES,
    MAX_BYTES,
    MAX_ROWS,
    TOO_LARGE,
    TOO_LONG,
)

_SCAN_STEP = 2**20
_PARSE_STEP = 2**14  # its elements then stay in the processor's cache
_LARGEST_ITEM = 8 * 2**20  # of XML held at once
_SMALL_PART = 4 * 2**20
# Real sheets pack to about a tenth, since every cell carries its own address.
_MAX_RATIO = 100
_MAX_COLUMNS = 16_384
_FAR_ROW = re.compile(rb'<row r="([0-9]{7,18})')
_MERGE = re.compile(rb"mergeCell ref=[\"']([A-Z]{1,3})([0-9]+):[A-Z]+([0-9]+)[\"']")


@dataclass(frozen=True)
class Outline:
    rows: int
    merged_until: dict[tuple[int, str], int]  # by a range's first row and column, its last row


class Archive:
    """zipfile never unpacks more of a part than its declared size, so that size is checked."""

    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.parts = {part.filename.lower(): part for part in self._zip.infolist()}
        if sum(part.file_size for part in self.parts.values()) > MAX_BYTES:
            raise SyncError(TOO_LARGE)

    def refuse_a_bomb(self) -> None:
        for part in self.parts.values():
            if part.file_size > max(_SMALL_PART, _MAX_RATIO * part.compress_size):
                raise SyncError(
                    f"The file unpacks to over {_MAX_RATIO} times its size, as a zip bomb does."
                    " Save the wishlist as CSV."
                )

    def outline(self, path: str) -> Outline:
        """A look through a sheet that is far quicker than parsing it."""
        rows, tail = 0, b""
        merged: dict[tuple[int, str], int] = {}
        for chunk in self._chunks(path, _SCAN_STEP):
            begun = chunk.count(b"<row")
            rows += begun
            if max([rows, *map(int, _FAR_ROW.findall(chunk))]) > MAX_ROWS + HEADER_LINES:
                raise SyncError(TOO_LONG)
            if not begun and chunk.count(b"<c ") + chunk.count(b"<c/") > _MAX_COLUMNS:
                raise SyncError(f"A row has over {_MAX_COLUMNS:,} cells, so the file is damaged.")
            for column, first, last in _MERGE.findall(tail + chunk):
                merged[int(first), column.decode()] = int(last)
            tail = chunk[-64:]
        return Outline(rows, merged)

    def items(self, path: str, holder: str | None = None) -> Iterator[Element]:
        """The children of the part's root, or of the root's child `holder`, a few at a time."""
        builder = TreeBuilder()
        # With an element of our own on top, the tree can be seen and pruned while it grows.
        top, parser = builder.start("top", {}), XMLParser(target=builder)
        self._refuse_entities(path)
        held = 0
        for chunk in self._chunks(path, _PARSE_STEP):
            parser.feed(chunk)
            held += len(chunk)
            if held > _LARGEST_ITEM:
                raise ValueError("an element is far too large")
            if (found := _holder(top, holder)) is None:
                continue
            if holder and found is not top[0][-1]:
                break
            if whole := found[:-1]:
                del found[:-1]
                held = 0
                yield from whole
        else:
            parser.close()
        if (found := _holder(top, holder)) is not None:
            yield from found

    def _refuse_entities(self, path: str) -> None:
        """They can swell a small file without end, and are declared before the first element."""

        def refuse(*_: object) -> None:
            raise ValueError("it declares XML entities")

        begun: list[str] = []
        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = refuse
        parser.StartElementHandler = lambda name, _: begun.append(name)
        for chunk in self._chunks(path, _PARSE_STEP):
            parser.Parse(chunk)
            if begun:
                return

    def _chunks(self, path: str, size: int) -> Iterator[bytes]:
        if path.lower() not in self.parts:
            raise ValueError(f"it lacks {path}")
        with self._zip.open(self.parts[path.lower()]) as source:
            while chunk := source.read(size):
                yield chunk


def _holder(top: Element, name: str | None) -> Element | None:
    return top.find(f"*/{{*}}{name}" if name else "*")
