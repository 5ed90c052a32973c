"""The link queue of a standalone crawl, kept in step with its file of pages.

It is on sqlite3 itself, since importing SQLAlchemy takes as long as crawling a small site.
"""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from plg_crawler_assets.crawler.models import Link, LinkResult
from plg_crawler_assets.crawler.urls import host_of

COMMIT_SECONDS = 0.25
_TAIL_BYTES = 256
_NO_LIMIT = 2**62

_SCHEMA = """
CREATE TABLE IF NOT EXISTS crawl (
    identity TEXT NOT NULL, pages INTEGER NOT NULL, size INTEGER NOT NULL, tail BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS links (
    url TEXT NOT NULL UNIQUE, host TEXT NOT NULL, depth INTEGER NOT NULL, via TEXT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0, held INTEGER NOT NULL DEFAULT 0,
    due REAL DEFAULT 0, -- NULL once it is finished with
    cause TEXT, reason TEXT, may_pass INTEGER
);
CREATE INDEX IF NOT EXISTS unfinished ON links (host, depth) WHERE due IS NOT NULL;
CREATE TABLE IF NOT EXISTS dropped (url TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_ADD = """INSERT INTO links (url, host, depth, via) VALUES (?, ?, ?, ?)
    ON CONFLICT (url) DO UPDATE SET depth = excluded.depth WHERE excluded.depth < depth"""
_END = """UPDATE links SET held = 0, tries = tries + 1, due = ?, cause = ?, reason = ?, may_pass = ?
    WHERE url = ?"""
_DUE = """SELECT rowid, url, depth, via, tries FROM links
    WHERE host = ? AND depth <= ? AND due <= ? AND NOT held ORDER BY depth, rowid LIMIT ?"""
_NEXT_HOST = """SELECT host, depth FROM links
    WHERE host > ? AND due IS NOT NULL ORDER BY host, depth LIMIT 1"""


class StateError(Exception):
    """The state folder does not fit this call. Nothing has been changed."""


class Failures(NamedTuple):
    cause: str
    links: int
    example: str


@contextlib.contextmanager
def open_journal(
    out: Path, state: Path | None, identity: object, max_depth: int | None
) -> Iterator["Journal"]:
    """`identity` is what a resumed crawl must share with the first."""
    if state:
        state.mkdir(parents=True, exist_ok=True)
    # With no name, SQLite uses a temporary file, which is gone however the process ends.
    with contextlib.closing(sqlite3.connect(state / "crawl.db" if state else "", timeout=0)) as db:
        try:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;")
            db.executescript(f"PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; {_SCHEMA} COMMIT;")
        except sqlite3.DatabaseError as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise StateError(f"{state} is in use by another crawl" if busy else error) from None
        size = _resume(db, out, json.dumps(identity)) if state else 0
        with out.open("r+b" if size else "wb", buffering=2**18) as file:
            if size:
                file.truncate(file.seek(size))
            yield Journal(db, file, max_depth, durable=state is not None)


def _resume(db: sqlite3.Connection, out: Path, identity: str) -> int:
    """Return how much of `out` the state vouches for."""
    if out.exists() and not out.is_file():
        raise StateError(f"{out} is not a regular file, so a crawl into it cannot be resumed")
    row = db.execute("SELECT identity, size, tail FROM crawl").fetchone()
    if row is None:
        db.execute("INSERT INTO crawl VALUES (?, 0, 0, x'')", [identity])
        return 0
    if row[0] != identity:
        raise StateError("it is of a crawl with another URL, hosts or parameters")
    size, tail = int(row[1]), row[2]
    if size and not (out.exists() and _read_before(out, size, len(tail)) == tail):
        raise StateError(f"{out} does not hold the pages that this crawl has written")
    db.execute(
        "UPDATE links SET held = 0, due = 0, tries = 0, cause = NULL, may_pass = NULL"
        " WHERE held OR may_pass"
    )
    return size


def _read_before(path: Path, end: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(end - count)
        return file.read(count)


class Journal:
    """A commit holds the file's size, so lines written after it are cut off on resuming."""

    def __init__(
        self, db: sqlite3.Connection, file: BinaryIO, max_depth: int | None, *, durable: bool
    ) -> None:
        self._db, self._file, self._durable = db, file, durable
        self._max_depth = _NO_LIMIT if max_depth is None else min(max_depth, _NO_LIMIT)
        kept = db.execute("SELECT pages, size, tail FROM crawl").fetchone() or (0, 0, b"")
        self.pages: int = kept[0]
        self._size: int = kept[1]
        self._tail: bytes = kept[2]
        self._committed = time.monotonic()
        self._unended: set[str] = set()

    def write_page(self, url: str, line: bytes) -> None:
        self._unended.add(url)
        self._file.write(line)
        self.pages += 1
        self._size += len(line)
        self._tail = line[-_TAIL_BYTES:]

    def note_dropped(self, urls: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO dropped VALUES (?)", zip(urls))

    async def record(self, found: Sequence[Link], results: Sequence[LinkResult]) -> None:
        self._db.executemany(_ADD, [(x.url, host_of(x.url), x.depth, x.via) for x in found])
        self._db.executemany(_END, map(_result_row, results))
        self._unended.difference_update(each.link.url for each in results)
        if time.monotonic() - self._committed >= COMMIT_SECONDS:
            self.commit()

    async def take(self, room: Mapping[str, int]) -> list[Link]:
        rows: list[tuple[int, str, int, str, int]] = []
        for host, count in room.items():
            rows += self._db.execute(_DUE, (host, self._open_depth(host), time.time(), count))
        self._db.executemany("UPDATE links SET held = 1 WHERE rowid = ?", [r[:1] for r in rows])
        return [Link(url, depth, "", via, tries) for _, url, depth, via, tries in rows]

    async def hosts(self, limit: int) -> list[str]:
        hosts: list[str] = []
        row = ("", 0)
        while len(hosts) < limit and (row := self._db.execute(_NEXT_HOST, row[:1]).fetchone()):
            if row[1] <= self._max_depth:
                hosts.append(row[0])
        return hosts

    def commit(self) -> None:
        """Not while a line's link is unfinished, which resuming would write a second time."""
        self._file.flush()
        if self._unended:
            return
        if self._durable:
            os.fsync(self._file.fileno())
            values = (self.pages, self._size, self._tail)
            self._db.execute("UPDATE crawl SET pages = ?, size = ?, tail = ?", values)
        self._db.commit()
        self._committed = time.monotonic()

    def failures(self) -> list[Failures]:
        query = """SELECT cause, count(*), min(reason) FROM links WHERE cause IS NOT NULL
            GROUP BY cause ORDER BY count(*) DESC, cause"""
        return [Failures(*row) for row in self._db.execute(query)]

    def urls(self) -> Iterator[str]:
        query = "SELECT url FROM links UNION SELECT url FROM dropped"
        return (url for (url,) in self._db.execute(query))

    def _open_depth(self, host: str) -> int:
        """Under a limit, one level at a time: a slow page may hold the shortest way to another."""
        if self._max_depth == _NO_LIMIT:
            return _NO_LIMIT
        query = "SELECT min(depth) FROM links WHERE host = ? AND due IS NOT NULL"
        return min(self._db.execute(query, [host]).fetchone()[0] or 0, self._max_depth)


def _result_row(result: LinkResult) -> tuple[object, ...]:
    link, error, wait = result
    due = None if wait is None else time.time() + wait
    failure = (error.cause, str(error), error.retryable) if error else (None, None, None)
    return due, *failure, link.url
