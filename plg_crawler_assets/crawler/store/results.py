"""What crawls have collected: documents and records."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Protocol

import sqlalchemy as sa

from plg_crawler_assets.contract import Record, RecordPage, RecordSummary
from plg_crawler_assets.crawler.models import Document
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import documents as table
from plg_crawler_assets.crawler.store.schema import records

NEWEST_RECORDS = 20
# A page ends early past this, since a field can be as large as the page that it came from.
PAGE_CHARACTERS = 1_000_000
_RECORDS = sa.select(*(records.c[name] for name in Record.model_fields))


@dataclass(frozen=True, slots=True)
class Summary:
    """A document without its large fields."""

    id: str
    url: str
    source_name: str
    title: str
    word_count: int
    crawled_at: datetime


_DOCUMENT_FIELDS = [field.name for field in fields(Document)]
SUMMARY_FIELDS = [field.name for field in fields(Summary)]


class Documents(Protocol):
    """Every method blocks, and raises StoreDownError while the store cannot be used."""

    def save(self, document: Document, fence: AbstractContextManager[sa.Connection]) -> None:
        """Overwrite. `fence` opens a transaction, or raises if the writer has lost its lock."""

    def save_if_absent(self, documents: Sequence[Document]) -> None: ...

    def get(self, source_name: str, document_id: str) -> Document | None: ...

    def summaries(self, source_name: str, after: str, limit: int) -> list[Summary]:
        """In order of id, from the first above `after`; "" starts at the beginning."""


@dataclass(frozen=True)
class DocumentTable:
    database: Database

    def save(self, document: Document, fence: AbstractContextManager[sa.Connection]) -> None:
        with fence as connection:
            self.overwrite(connection, [document])

    def overwrite(self, connection: sa.Connection, documents: Sequence[Document]) -> None:
        if not documents:
            return
        # Each once and in key order, so that two servers' batches cannot deadlock.
        by_key = {(each.source_name, each.id): each for each in documents}
        connection.execute(
            self.database.upsert(table), [values_of(by_key[key]) for key in sorted(by_key)]
        )

    def save_if_absent(self, documents: Sequence[Document]) -> None:
        if not documents:
            return
        # In key order, so that two servers' batches cannot deadlock.
        rows = [values_of(each) for each in sorted(documents, key=lambda d: (d.source_name, d.id))]
        with self.database.write() as connection:
            connection.execute(self.database.insert(table).on_conflict_do_nothing(), rows)

    def get(self, source_name: str, document_id: str) -> Document | None:
        query = table.select().where(table.c.source_name == source_name, table.c.id == document_id)
        rows = self.database.rows(query)
        return Document(**rows[0]) if rows else None

    def summaries(self, source_name: str, after: str, limit: int) -> list[Summary]:
        query = (
            sa.select(*(table.c[name] for name in SUMMARY_FIELDS))
            .where(table.c.source_name == source_name, table.c.id > after)
            .order_by(table.c.id)
            .limit(limit)
        )
        return [Summary(**row) for row in self.database.rows(query)]


def values_of(document: Document) -> dict[str, Any]:
    return {name: getattr(document, name) for name in _DOCUMENT_FIELDS}


@dataclass(frozen=True)
class RecordFilter:
    data_type: str | None = None
    reference_prefix: str | None = None
    job_id: int | None = None
    since: datetime | None = None

    def conditions(self, table: sa.Table) -> list[sa.ColumnElement[bool]]:
        column, found = table.c, []
        if self.data_type is not None:
            found.append(column.data_type == self.data_type)
        if prefix := self.reference_prefix:
            # Not LIKE, which ignores case on SQLite.
            found.append(sa.func.substr(column.reference, 1, len(prefix)) == prefix)
        if self.job_id is not None:
            found.append(column.job_id == self.job_id)
        if self.since is not None:
            found.append(column.crawled_at >= self.since)
        return found


@dataclass(frozen=True)
class Records:
    """They become visible in the order of their ids, so `after` misses none."""

    database: Database

    def page(self, choice: RecordFilter, after: int, limit: int) -> RecordPage:
        query = _RECORDS.where(following(self.database, records, choice, after))
        return self._read(query.order_by(records.c.id), limit)

    def summary(self, choice: RecordFilter) -> RecordSummary:
        query = _RECORDS.where(*choice.conditions(records))
        newest = self._read(query.order_by(records.c.id.desc()), NEWEST_RECORDS).data
        count = self.database.scalar(query.with_only_columns(sa.func.count(records.c.id)))
        return RecordSummary(records=count or 0, newest=newest)

    def _read(self, query: sa.Select[*tuple[Any, ...]], limit: int) -> RecordPage:
        rows, has_next = read_page(self.database, query, limit, "fields")
        return RecordPage(data=[Record.model_validate(dict(r)) for r in rows], has_next=has_next)


def following(
    database: Database, table: sa.Table, choice: RecordFilter, after: int
) -> sa.ColumnElement[bool]:
    """The chosen rows above an id. With `since`, the first page skips the history before it."""
    conditions = choice.conditions(table)
    if choice.since is not None and not after:
        # Of the bare id, a planner would find the least by walking up from the first.
        first = database.scalar(sa.select(sa.func.min(table.c.id + 0)).where(*conditions))
        if first is None:
            return sa.false()
        after = first - 1
    return sa.and_(*conditions, table.c.id > after)


def read_page(
    database: Database, query: sa.Select[*tuple[Any, ...]], limit: int, large_column: str
) -> tuple[list[sa.RowMapping], bool]:
    """The rows, and whether more follow."""
    found: list[sa.RowMapping] = []
    size = 0
    with database.read() as connection, connection.execute(query.limit(limit + 1)) as rows:
        for row in rows.mappings():
            if len(found) == limit or size > PAGE_CHARACTERS:
                return found, True
            found.append(row)
            size += len(str(row[large_column]))
    return found, False
