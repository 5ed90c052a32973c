"""Checking a sheet's rows against the rules for identifiers and the console's real columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any

from plg_crawler_assets.console_db.imports import OPTIONAL_COLUMNS, Extras, Limits, Target
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import UsageError
from plg_crawler_assets.domain.identifiers import INPUT_TYPES
from plg_crawler_assets.importer.cells import BadCell, identifier, integer, product_input, refusal
from plg_crawler_assets.importer.sheets import Sheet, Unusable

_LISTED_PROBLEMS = 1000
_OPTIONS = {"mall_id": "--mall-id", "schedule_id": "--schedule-id"}


@dataclass
class Checked:
    wanted: dict[Target, Extras] = field(default_factory=dict)
    repeats: int = 0
    bad: int = 0
    problems: list[tuple[int, str]] = field(default_factory=list)  # the first, with their lines


class RowChecker:
    """`defaults` fill empty cells and missing columns. Of rows with one target, the first wins."""

    def __init__(
        self, data_type: DataType, sheet: Sheet, limits: Limits, defaults: Mapping[str, int | None]
    ) -> None:
        self._type, self._sheet, self._limits, self._defaults = data_type, sheet, limits, defaults
        self._main = data_type.own_columns[0]
        self._other_names = others = (*data_type.own_columns[1:], *OPTIONAL_COLUMNS)
        positions = sheet.header.positions
        self._main_at = positions[self._main]
        self._given = [name for name in others if name in positions]
        # -1 is the empty cell that ends each row, which makes the result a tuple in every case.
        self._other_cells = itemgetter(*(positions[name] for name in self._given), -1, -1)
        # Beside its first column, a wishlist says the same few things on every row.
        self._others = lru_cache(4096)(self._read_others)
        for name in others:
            if name != data_type.kind_column:
                self._check_default(name)

    def check(self, progress: Callable[[int, int], None]) -> Checked:
        checked, good = Checked(), 0
        header = self._sheet.header
        padding = [""] * (max(header.positions.values()) + 1)
        for line, cells in self._sheet.lines:
            if line % 5000 == 0:
                progress(line, max(line, self._sheet.last_line))
            try:
                if isinstance(cells, Unusable):
                    raise BadCell(cells)
                checked.wanted.setdefault(*self._read([*cells, *padding]))
                good += 1
            except BadCell as problem:
                if isinstance(cells, Unusable) or not self._is_filler(cells):
                    checked.bad += 1
                    if checked.bad <= _LISTED_PROBLEMS:
                        checked.problems.append((line, str(problem)))
        checked.repeats = good - len(checked.wanted)
        return checked

    def _is_filler(self, cells: Sequence[str]) -> bool:
        """An empty row, or the header again, as where two files were joined."""
        header = self._sheet.header
        pairs = zip(cells, header.cells, strict=False)
        return not "".join(cells).strip() or all(a.lstrip("\ufeff") == b for a, b in pairs)

    def _read(self, cells: Sequence[str]) -> tuple[Target, Extras]:
        input_type, mall_id, extras = self._others(self._other_cells(cells))
        name, cell = self._main, cells[self._main_at]
        try:
            if isinstance(cell, Unusable):
                raise BadCell(cell)
            if not cell.strip():
                raise BadCell("is empty")
            if self._type.parent:
                return (self._number(name, cell),), extras
            if self._type.kind_column:
                code, input_type = product_input(cell, input_type)
                target = self._fit(name, code), self._fit(self._type.kind_column, input_type)
                return (*target, mall_id), extras
            text = cell if self._type.free_text else identifier(cell)
            return (self._fit(name, text), mall_id), extras
        except BadCell as problem:
            raise BadCell(f"{self._limits[name].name} {problem}") from None

    def _read_others(self, cells: tuple[str, ...]) -> tuple[str | None, int | None, Extras]:
        given = dict(zip(self._given, cells, strict=False))
        values: dict[str, Any] = {}
        for name in self._other_names:
            cell = given.get(name, "")
            try:
                if isinstance(cell, Unusable):
                    raise BadCell(cell)
                is_kind = name == self._type.kind_column
                values[name] = _input_type(cell) if is_kind else self._number(name, cell)
            except BadCell as problem:
                raise BadCell(f"{self._limits[name].name} {problem}") from None
        extras = tuple(values[name] for name in OPTIONAL_COLUMNS)
        return values.get(self._type.kind_column or ""), values.get("mall_id"), extras

    def _check_default(self, name: str) -> None:
        """A fault that every row would share is the call's."""
        if self._defaults.get(name) is None and name in self._given:
            return
        column = self._limits[name].name
        try:
            self._number(name, "")
        except BadCell as problem:
            if self._defaults.get(name) is not None:
                raise UsageError(f"{_OPTIONS.get(name, column)} {problem}.") from None
            option = f", or give {_OPTIONS[name]}" if name in _OPTIONS else ""
            raise UsageError(
                f"Each row needs a {column}, and the file has no such column. Add it{option}."
            ) from None

    def _number(self, name: str, cell: str) -> int | None:
        limit, value = self._limits[name], integer(cell)
        if value is None:
            value = self._defaults.get(name)
        if value is None:
            left_to_table = limit.has_default and name not in self._given
            if name in self._type.own_columns or not (limit.nullable or left_to_table):
                raise BadCell("is empty")
        elif value not in limit.integers or (value < 0 and name.endswith("_id")):
            raise BadCell(f"{value}: it is out of the column's range")
        elif limit.refers_to and value not in limit.known_ids:
            raise BadCell(f"{value}: {limit.refers_to} has no row with this id")
        return value

    def _fit(self, name: str, text: str) -> str:
        limit = self._limits[name]
        if limit.choices and text not in limit.choices:
            raise refusal(text, f"the console's column {limit.name} does not allow it")
        if len(text) > limit.width:
            raise refusal(
                text, f"it has {len(text)} characters, and {limit.name} holds {limit.width}"
            )
        if not text:
            raise BadCell("is empty")
        if "\0" in text:
            raise refusal(text, "it holds a NUL character")
        # These codes are ASCII, so the file passes for UTF-8.
        if "\x1b$" in text:
            raise refusal(text, "it holds codes of ISO-2022-JP; give --encoding=iso2022_jp")
        return text


def _input_type(cell: str) -> str | None:
    name = identifier(cell).lower().replace(" ", "_").replace("-", "_")
    if name and name not in INPUT_TYPES:
        raise refusal(cell, f"it is none of {', '.join(INPUT_TYPES)}")
    return name or None
