"""PLG's list beside a copy of the ledger, in a temporary SQLite file.

On disk, so that memory does not grow with the rows. Not in the console's database, whose replicas
would have to take in a whole list for each audit.
"""

import contextlib
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from plg_crawler_assets.console_db.backends import Rows
from plg_crawler_assets.console_db.schema import storable
from plg_crawler_assets.console_map import ConsoleMap
from plg_crawler_assets.domain.data_types import DataType
from plg_crawler_assets.domain.drift import Drift, Evidence, Finding, Listed, Owner
from plg_crawler_assets.domain.errors import SyncError
from plg_crawler_assets.domain.models import PREVIEW_ROWS, TARGET_FIELDS, Values

PAGE_ROWS = 1000


class Standing(IntEnum):
    """How an audit may take a row, or an entry that has none."""

    BUSY = 0  # pending, or touched by a pass since the listing began: nothing about it is drift
    SETTLED = 1  # its config should hold the acknowledged values
    RETIRED = 2  # its config, if it has one, should be paused
    PARKED = 3


class Found(NamedTuple):
    finding: int
    key: int | None  # of the ledger's entry; an orphan may have none
    row_id: int
    config_id: int
    values: Values  # as listed


def _of(table: str, fields: Iterable[str] = Values._fields) -> str:
    return ", ".join(f"{table}.{name}" for name in fields)


def _differ(fields: Iterable[str]) -> str:
    # The contract lets a server list a null priority as 0.
    usual, priority = (
        "ledger.{0} IS NOT listed.{0}",
        "ifnull(ledger.{0}, 0) != ifnull(listed.{0}, 0)",
    )
    return " OR ".join((priority if n == "schedule_priority" else usual).format(n) for n in fields)


_VALUES, _TARGET = ", ".join(Values._fields), ", ".join(TARGET_FIELDS)
_VALUE_MARKS = ", ".join("?" * len(Values._fields))
_OTHER_TARGET = _differ(TARGET_FIELDS)

# The value columns have no type, so that SQLite compares them exactly as they were given.
_TABLES = f"""
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE listed (config_id INTEGER PRIMARY KEY, owner, row_id INTEGER, {_VALUES});
CREATE TABLE ledger (
    key INTEGER PRIMARY KEY, row_id, standing, config_id INTEGER, old_config_id INTEGER, {_VALUES}
);
CREATE INDEX retired ON ledger (config_id) WHERE standing = {Standing.RETIRED};
CREATE INDEX parked ON ledger (term) WHERE standing = {Standing.PARKED};
CREATE TABLE unheld (config_id INTEGER PRIMARY KEY, retired_key);
CREATE TABLE found (finding, key INTEGER, row_id, config_id INTEGER, is_foreign, is_strange);
"""

_MISSING_AND_CHANGED = f"""
INSERT INTO found
SELECT CASE WHEN listed.config_id IS NULL THEN {Finding.MISSING} ELSE {Finding.CHANGED} END,
    key, ledger.row_id, ledger.config_id, owner = {Owner.ANOTHER},
    listed.config_id IS NOT NULL AND (owner = {Owner.ANOTHER} OR {_OTHER_TARGET})
FROM ledger LEFT JOIN listed USING (config_id)
WHERE standing = {Standing.SETTLED} AND (listed.config_id IS NULL OR {_differ(Values._fields)})
"""

# Most configs are held by the row that they name, which spares the search of every row.
_UNHELD = f"""
INSERT INTO unheld
SELECT listed.config_id, (
    SELECT min(key) FROM ledger
    WHERE standing = {Standing.RETIRED} AND config_id = listed.config_id
)
FROM listed LEFT JOIN ledger AS named ON named.key = listed.row_id
WHERE CASE
    WHEN owner = {Owner.ANOTHER} THEN 0
    WHEN owner = {Owner.UNKNOWN}
        AND listed.term NOT IN (SELECT term FROM ledger WHERE standing = {Standing.PARKED}) THEN 0
    WHEN named.config_id = listed.config_id AND named.standing != {Standing.RETIRED} THEN 0
    ELSE listed.config_id NOT IN (
        SELECT config_id FROM ledger WHERE standing != {Standing.RETIRED} AND config_id NOT NULL
        UNION ALL SELECT old_config_id FROM ledger WHERE old_config_id NOT NULL
    )
END
"""

_PARKED_BY_REFERENCE = f"""
INSERT INTO found (finding, key, row_id, config_id)
SELECT {Finding.PARKED}, key, ledger.row_id, min(listed.config_id)
FROM unheld CROSS JOIN listed USING (config_id) CROSS JOIN ledger ON key = listed.row_id
WHERE standing = {Standing.PARKED} AND retired_key IS NULL
GROUP BY key
"""

_PARKED_BY_TARGET = f"""
WITH only_config AS (
    SELECT min(config_id) AS config_id, {_TARGET} FROM unheld CROSS JOIN listed USING (config_id)
    WHERE owner = {Owner.UNKNOWN} AND retired_key IS NULL
    GROUP BY {_TARGET} HAVING count(*) = 1
), only_row AS (
    SELECT min(key) AS key, {_TARGET} FROM ledger
    WHERE standing != {Standing.RETIRED} AND term IN (SELECT term FROM only_config)
    GROUP BY {_TARGET} HAVING count(*) = 1 AND min(standing) = {Standing.PARKED}
)
INSERT INTO found (finding, key, row_id, config_id)
SELECT {Finding.PARKED}, key, key, config_id
FROM only_row JOIN only_config
    ON ({_of("only_row", TARGET_FIELDS)}) IS ({_of("only_config", TARGET_FIELDS)})
WHERE key NOT IN (SELECT key FROM found WHERE finding = {Finding.PARKED})
"""

# A busy row's create may be about to take the config that bears its reference.
_ORPHANED = f"""
INSERT INTO found (finding, key, row_id, config_id)
SELECT {Finding.ORPHANED}, retired_key, listed.row_id, listed.config_id
FROM unheld CROSS JOIN listed USING (config_id) LEFT JOIN ledger ON key = listed.row_id
WHERE owner = {Owner.OURS} AND listed.active AND standing IS NOT {Standing.BUSY}
    AND listed.config_id NOT IN (SELECT config_id FROM found WHERE finding = {Finding.PARKED})
"""

_EVIDENCE = f"""
SELECT * FROM (SELECT count(*) FROM listed), (
    SELECT count(config_id), count(*) FILTER (WHERE standing = {Standing.SETTLED})
    FROM ledger WHERE standing != {Standing.RETIRED}
), (
    SELECT count(*) FILTER (WHERE finding = {Finding.MISSING}),
        count(*) FILTER (WHERE config_id > (SELECT max(config_id) FROM listed)),
        count(*) FILTER (WHERE is_foreign), count(*) FILTER (WHERE is_strange),
        count(*) FILTER (WHERE key IS NULL)
    FROM found
)
"""

_EXAMPLES = f"""
SELECT found.row_id, found.config_id, {_of("ledger")}, {_of("listed")}
FROM found LEFT JOIN ledger USING (key) LEFT JOIN listed ON listed.config_id = found.config_id
WHERE finding = ? LIMIT {PREVIEW_ROWS}
"""

_FOUND = f"""
SELECT finding, key, found.row_id, config_id, {_of("listed")}, found.rowid
FROM found LEFT JOIN listed USING (config_id) WHERE {{which}} AND found.rowid > ?
ORDER BY found.rowid LIMIT {PAGE_ROWS}
"""


class Comparison:
    """Of one data type. Two threads may fill it at once. Closing it deletes its file."""

    def __init__(self, console_map: ConsoleMap, data_type: DataType) -> None:
        self._map, self._data_type, self._lock = console_map, data_type, threading.Lock()
        self._file = sqlite3.connect("", check_same_thread=False)
        with self._open() as file:
            file.executescript(_TABLES)

    def close(self) -> None:
        self._file.close()

    def add_listed(self, page: Sequence[Listed]) -> None:
        rows = ((each.config_id, int(each.owner), each.row_id, *each.values) for each in page)
        with self._open() as file:
            file.executemany(f"REPLACE INTO listed VALUES (?, ?, ?, {_VALUE_MARKS})", rows)

    def add_ledger(self, page: Rows) -> None:
        """Rows with the columns of `ledger`. Each replaces an earlier reading."""
        replace = f"REPLACE INTO ledger VALUES (?, ?, ?, ?, ?, {_VALUE_MARKS})"
        with self._open() as file:
            try:
                file.executemany(replace, page)
            except UnicodeEncodeError:  # a console on SQLite may hold any bytes as text
                file.executemany(replace, ([_valid(cell) for cell in row] for row in page))

    def compare(self) -> Counter[Finding]:
        """Work out the findings afresh."""
        steps = (_MISSING_AND_CHANGED, _UNHELD, _PARKED_BY_REFERENCE, _PARKED_BY_TARGET, _ORPHANED)
        for statement in ("DELETE FROM found", "DELETE FROM unheld", *steps):
            self._all(statement)
        counts = self._all("SELECT finding, count(*) FROM found GROUP BY finding")
        return Counter({Finding(finding): count for finding, count in counts})

    def evidence(self) -> Evidence:
        return Evidence._make(self._all(_EVIDENCE)[0])

    def examples(self) -> list[Drift]:
        return [
            self._example(finding, *row)
            for finding in Finding
            for row in self._all(_EXAMPLES, finding)
        ]

    def _example(self, finding: Finding, row_id: int, config_id: int, *values: Any) -> Drift:
        acked, listed = _values(values[: len(values) // 2]), _values(values[len(values) // 2 :])
        if not (acked.schedule_priority or listed.schedule_priority):
            listed = listed._replace(schedule_priority=acked.schedule_priority)
        changed = finding is Finding.CHANGED
        differences = self._map.changes(acked, listed, self._data_type) if changed else {}
        target = listed.term if finding is Finding.ORPHANED else acked.term
        return Drift(self._data_type.name, finding.label, row_id, config_id, target, differences)

    def pages(self, *findings: Finding, repairable: bool = False) -> Iterator[list[Found]]:
        """`repairable` leaves out the configs that bear another's reference."""
        which = f"finding IN ({', '.join(map(str, findings or Finding))})"
        query, after = _FOUND.format(which=which + " AND is_foreign IS NOT 1" * repairable), 0
        while page := self._all(query, after):
            yield [Found._make((*row[:4], _values(row[4:-1]))) for row in page]
            after = page[-1][-1]

    def note_keys(self, by_config_id: dict[int, int]) -> None:
        """Of the entries that orphans were given."""
        with self._open() as file:
            file.execute("CREATE INDEX IF NOT EXISTS by_config ON found (config_id)")
            keys = ((key, config_id) for config_id, key in by_config_id.items())
            file.executemany("UPDATE found SET key = ? WHERE config_id = ?", keys)

    def _all(self, statement: str, *parameters: int) -> list[tuple[Any, ...]]:
        with self._open() as file:
            return file.execute(statement, parameters).fetchall()

    @contextlib.contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                yield self._file
        except sqlite3.OperationalError as error:
            raise SyncError(
                f"The audit cannot use its temporary file: {error}."
                " Set TMPDIR to a folder with room."
            ) from None


def _values(cells: Sequence[Any]) -> Values:
    return Values._make((*cells[:-1], None if cells[-1] is None else bool(cells[-1])))


def _valid(cell: object) -> object:
    return storable(cell) if isinstance(cell, str) else cell
