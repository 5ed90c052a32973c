"""Reading and writing a console's columns as whole numbers, whatever their real types.

A signed integer column on a server is used as it is, so a plain console pays nothing for this.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql

from plg_crawler_assets.console_db.backends import Backend, Expression, number
from plg_crawler_assets.domain.models import INT64, UNREADABLE

SqlType = sa.types.TypeEngine[Any]

_MAX_DIGITS = 18  # any number of so many fits in 64 bits
_WHOLE_NUMBER = f"^-?[0-9]{{1,{_MAX_DIGITS}}}$"
_NOT_TEXT = (sa.Float, sa.Boolean, sa.Date, sa.DateTime, sa.JSON, sa.ARRAY, postgresql.BYTEA)
# What stands for "not deleted" in place of NULL. The last is how MySQL's zero dates begin.
_NOT_DELETED = ("", "0", "0000-00-00")


class Kind(Enum):
    """How a column holds its numbers."""

    INTEGER = auto()
    DECIMAL = auto()
    BOOLEAN = auto()
    LABEL = auto()  # an ENUM, which MySQL would otherwise read and write by position
    TEXT = auto()


def _kind(sql_type: SqlType) -> Kind | None:
    kinds: dict[Any, Kind | None] = {
        sa.Integer: Kind.INTEGER,
        (sa.Boolean, mysql.BIT): Kind.BOOLEAN,
        (sa.Float, mysql.SET): None,
        sa.Numeric: Kind.DECIMAL,
        sa.Enum: Kind.LABEL,
        sa.String: Kind.TEXT,
    }
    return next((kind for base, kind in kinds.items() if isinstance(sql_type, base)), None)


class TableColumns:
    """The columns of one of the console's tables that we use, by key."""

    def __init__(
        self,
        backend: Backend,
        table: sa.Table,
        types: Mapping[str, SqlType],
        optional: Mapping[str, Expression],
        *,
        numbers_itself: bool,
    ) -> None:
        """`numbers_itself`: the id is SQLite's INTEGER PRIMARY KEY, which holds nothing else."""
        self._backend, self.table, self._numbers_itself = backend, table, numbers_itself
        self._raw: dict[str, Expression] = {**dict(table.c.items()), **optional}
        self.types = {
            key: each.data_type if isinstance(each, postgresql.DOMAIN) else each
            for key, each in types.items()
        }

    def __contains__(self, key: str) -> bool:
        return key in self._raw

    def __getitem__(self, key: str) -> Expression:
        """As stored. `deleted_at` and `updated_at` too, where the table has them."""
        return self._raw[key]

    def kind(self, key: str) -> Kind | None:
        """None where it cannot hold whole numbers."""
        kind = _kind(self.types[key])
        if self._backend.stores_anything:
            return Kind.INTEGER if kind is Kind.INTEGER else Kind.DECIMAL
        return kind

    def holds_text(self, key: str) -> bool:
        return self._backend.stores_anything or not isinstance(self.types[key], _NOT_TEXT)

    def labels(self, key: str) -> dict[str, int | None]:
        """An ENUM's, each with the number that it spells."""
        labels: list[str] = getattr(self.types[key], "enums", [])
        return {each: int(each) if re.match(_WHOLE_NUMBER, each) else None for each in labels}

    def holds(self, key: str) -> range | frozenset[int]:
        """The numbers that can be written to it and read back."""
        sql_type, kind = self.types[key], self.kind(key)
        if self._backend.stores_anything:
            return INT64
        if kind is Kind.BOOLEAN:
            return range(2 ** (getattr(sql_type, "length", None) or 1))
        if kind is Kind.LABEL:
            return frozenset(
                n for label, n in self.labels(key).items() if n is not None and label == str(n)
            )
        unsigned = getattr(sql_type, "unsigned", False)
        if kind is Kind.INTEGER:
            end = 2 ** (self._backend.integer_bits(sql_type) - (not unsigned))
        elif kind is Kind.TEXT:
            unsigned = True  # a sign would take a digit's place
            end = 10 ** min(getattr(sql_type, "length", None) or _MAX_DIGITS, _MAX_DIGITS)
        else:
            digits = getattr(sql_type, "precision", None) or 19
            end = 10 ** (digits - (getattr(sql_type, "scale", None) or 0))
        return range(0 if unsigned else max(-end, INT64.start), min(end, INT64.stop))

    def fits(self, key: str, value: Expression) -> Expression:
        """Whether a column, not an ENUM, can hold the value. A lax MySQL would clamp it."""
        held = self.holds(key)
        if not isinstance(held, range) or held == INT64:
            return sa.true()
        return value.between(number(held[0]), number(held[-1]))

    def unreadable(self, key: str) -> Expression | None:
        """True where the value is no 64-bit whole number. None if its type rules that out."""
        column, sql_type, kind = self._raw[key], self.types[key], self.kind(key)
        if self._backend.stores_anything:
            return None if key == "id" and self._numbers_itself else _whole(column) != column
        if kind is Kind.TEXT:
            return ~self._backend.text(column).regexp_match(_WHOLE_NUMBER)
        if kind is Kind.DECIMAL:
            in_range = column.between(number(UNREADABLE), number(INT64[-1]))
            return ~in_range | (column != sa.func.floor(column))
        if isinstance(sql_type, sa.BigInteger) and getattr(sql_type, "unsigned", False):
            return column > number(INT64[-1])
        return None

    def integer(self, key: str) -> Expression:
        """The column as a 64-bit integer, with UNREADABLE for a value that is not one."""
        column, kind = self._raw[key], self.kind(key)
        if kind is Kind.LABEL:
            labels = {label: number(n) for label, n in self.labels(key).items() if n is not None}
            return sa.case(labels, value=self._backend.text(column))
        if kind is Kind.BOOLEAN:
            return sa.cast(column, sa.Integer)
        if kind is not Kind.INTEGER or getattr(self.types[key], "unsigned", False):
            # On MySQL, an unsigned column beside a signed one gives a decimal.
            column = _whole(column)
        if (unreadable := self.unreadable(key)) is None:
            return column
        return sa.case((unreadable, number(UNREADABLE)), else_=column)

    def value(self, key: str) -> Expression:
        """As `integer`, but on SQLite an odd value stays as it is, which saves a test a row.

        The ledger there can hold it too, and `flaw` refuses to send it.
        """
        as_stored = self._backend.stores_anything and self.kind(key) is Kind.INTEGER
        return self._raw[key] if as_stored else self.integer(key)

    def joinable(self, key: str) -> Expression:
        """For a join with an integer key, whose index it must leave usable."""
        return self._raw[key] if self.kind(key) is Kind.INTEGER else self.integer(key)

    def stored(self, key: str, value: Expression) -> Expression:
        """A whole number, as an INSERT or an UPDATE must give it for this column."""
        sql_type, kind = self.types[key], self.kind(key)
        if kind in (Kind.LABEL, Kind.TEXT):
            return self._backend.assignable(self._backend.text(value), sql_type)
        return (
            value != number(0)
            if kind is Kind.BOOLEAN and isinstance(sql_type, sa.Boolean)
            else value
        )

    @property
    def soft_deleted(self) -> Expression:
        """Never NULL."""
        if "deleted_at" not in self:
            return sa.false()
        column = self._raw["deleted_at"]
        is_flag = self.kind("deleted_at") is Kind.BOOLEAN
        text = self._backend.text(self.integer("deleted_at") if is_flag else column)
        return column.is_not(None) & sa.func.substr(text, 1, 10).not_in(_NOT_DELETED)


def _whole(column: Expression) -> Expression:
    return sa.cast(column, sa.BigInteger)
