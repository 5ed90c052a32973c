"""The columns of each view of the records, and the types that their values call for."""

from collections.abc import Iterable, Mapping
from enum import Enum, StrEnum, auto
from typing import Self

from plg_crawler_assets.contract import POSITION, fixed_columns
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.errors import UsageError


class View(StrEnum):
    ALL = "all"
    LATEST = "latest"
    CHANGES = "changes"

    @classmethod
    def named(cls, name: str) -> Self:
        try:
            return cls(name)
        except ValueError:
            raise UsageError(f"{name!r} is not a view. Choose from {', '.join(cls)}.") from None


class Kind(Enum):
    INTEGER = auto()
    FLOAT = auto()
    TEXT = auto()
    TIME = auto()
    MIXED = auto()  # or always null, or with an integer that no other kind holds exactly


_FIXED_KINDS = {
    **dict.fromkeys(("row_id", "config_id", "mall_id", POSITION), Kind.INTEGER),
    "crawled_at": Kind.TIME,
}


class Columns:
    """A view's own columns, and then those of the rows that it is shown."""

    def __init__(self, view: View, data_types: Iterable[DataType]) -> None:
        names = fixed_columns(data_types)
        self._seen: dict[str, set[type]] = {}
        if view is View.CHANGES:
            names = [*names[: names.index(POSITION)], "item", "field"]
            self._seen = {"old": set(), "new": set()}
        self._fixed = {name: _FIXED_KINDS.get(name, Kind.TEXT) for name in names}
        self._largest: dict[str, int] = {}

    def note(self, row: Mapping[str, object]) -> None:
        for name, cell in row.items():
            if name not in self._fixed:
                self._seen.setdefault(name, set()).add(type(cell))
                if isinstance(cell, int):
                    self._largest[name] = max(self._largest.get(name, 0), abs(cell))

    def kinds(self) -> dict[str, Kind]:
        return self._fixed | {name: self._kind(name) for name in self._seen}

    def _kind(self, name: str) -> Kind:
        types, largest = self._seen[name] - {type(None)}, self._largest.get(name, 0)
        if types == {str}:
            return Kind.TEXT
        if types == {int} and largest < 2**63:
            return Kind.INTEGER
        return Kind.FLOAT if types in ({float}, {int, float}) and largest <= 2**53 else Kind.MIXED
