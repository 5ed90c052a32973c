"""How one run's items differ from those of the run before. No I/O."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from plg_crawler_assets.contract import POSITION, Value, field_column
from plg_crawler_assets.crawler.models import Fields

Name = tuple[str | None, int]
"""An item's value in the naming field, and how many items before it have the same."""


class Difference(NamedTuple):
    item: str | None
    field: str
    old: Value
    new: Value


def differences(
    old: Sequence[Fields], new: Sequence[Fields], key: str | None, is_list: bool
) -> Iterator[Difference]:
    """An item that enters or leaves a list differs in its position alone, which is null outside."""
    if not is_list and len(old) == len(new) == 1:
        yield from _of_fields(None, old[0], new[0])
        return
    naming = key or first_field(new or old)
    if old and naming not in old[0]:
        return  # The sources file names items in a new way, so none can be matched.
    before = {name: (at, old[at - 1]) for at, name in enumerate(names(old, naming), 1)}
    for position, (name, fields) in enumerate(zip(names(new, naming), new, strict=True), 1):
        old_position, old_fields = before.pop(name, (None, fields))
        if old_position != position:
            yield Difference(name[0], POSITION, old_position, position)
        yield from _of_fields(name[0], old_fields, fields)
    for name, (position, _) in before.items():
        yield Difference(name[0], POSITION, position, None)


def _of_fields(item: str | None, old: Fields, new: Fields) -> Iterator[Difference]:
    if old != new:
        for field in new | old:
            if old.get(field) != new.get(field):
                yield Difference(item, field_column(field), old.get(field), new.get(field))


def first_field(items: Sequence[Fields]) -> str | None:
    return next(iter(items[0]), None) if items else None


def names(items: Iterable[Fields], field: str | None) -> Iterator[Name]:
    seen = Counter[str | None]()
    for fields in items:
        value = fields.get(field) if field else None
        # PostgreSQL takes no NUL in text.
        text = None if value is None else str(value).replace("\0", "\ufffd")
        yield text, seen[text]
        seen[text] += 1


def null_shares(items: Sequence[Fields]) -> dict[str, float]:
    """For each field, the share of the items in which it is null."""
    fields = items[0] if items else ()
    return {name: sum(each.get(name) is None for each in items) / len(items) for name in fields}
