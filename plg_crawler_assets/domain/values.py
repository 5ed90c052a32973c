"""What is sent for a row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from plg_crawler_assets.domain.data_types import DataType


class Values(NamedTuple):
    """The same shape for every data type. The first three are the target."""

    term: str | None
    kind: str | None
    mall_id: int | None
    schedule_id: int | None
    schedule_priority: int | None
    active: bool

    def named(self, data_type: DataType) -> dict[str, object]:
        """Under the names that the console and PLG use."""
        return dict(zip(value_names(data_type), _without_unused(self, data_type), strict=True))


def values_of(columns: Sequence[Any]) -> Values | None:
    """From the six columns of a query; None where `active` is NULL, which means no values."""
    return None if columns[5] is None else Values._make([*columns[:5], bool(columns[5])])


def changed_fields(old: Values | None, new: Values, data_type: DataType) -> dict[str, list[object]]:
    """Each field that differs, with its old and its new value."""
    before, after = old.named(data_type) if old else {}, new.named(data_type)
    return {name: [was, after[name]] for name, was in before.items() if was != after[name]}


def value_names(data_type: DataType) -> tuple[str, ...]:
    return (*data_type.target_columns, "schedule_id", "schedule_priority", "active")


def _without_unused(values: Values, data_type: DataType) -> tuple[object, ...]:
    return values if data_type.kind_column else (values.term, *values[2:])


class Intent(NamedTuple):
    """One row of a request, as the ledger recorded it. Flat, since a pass makes millions."""

    key: int  # of the ledger's entry: the row's id, unless the config is one that it gave up
    row_id: int
    config_id: int | None
    pausing: bool
    term: str | None
    kind: str | None
    mall_id: int | None
    schedule_id: int | None
    schedule_priority: int | None
    active: bool
    lost_passes: int = 0  # how many have left its outcome unknown since it was last accepted

    @property
    def values(self) -> Values:
        return Values(*self[4:9], bool(self.active))


def flaw(intent: Intent, data_type: DataType) -> str | None:
    """Why no request could carry this row. Whether its values make sense is for PLG to say."""
    if intent.term is None:
        return f"{data_type.term_column} is NULL"
    if intent.mall_id is None:
        return "mall_id is NULL"
    if intent.kind is None and data_type.kind_column:
        return f"{data_type.kind_column} is NULL"
    try:
        f"{intent.term}{intent.kind}".encode()
    except UnicodeEncodeError:
        return f"{data_type.term_column} is not valid UTF-8"
    return None
