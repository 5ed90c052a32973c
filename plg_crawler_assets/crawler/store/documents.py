"""Where documents are kept: what every store offers, and the one in the crawler's database."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Protocol

import sqlalchemy as sa

from plg_crawler_assets.crawler.parse.page import Document
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import documents as table


@dataclass(frozen=True, slots=True)
class Summary:
    """A document without its large fields."""

    id: str
    url: str
    source_name: str
    title: str
    word_count: int
    crawled_at: datetime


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
        insert = self.database.insert(table)
        newer = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
        upsert = insert.on_conflict_do_update(index_elements=["source_name", "id"], set_=newer)
        with fence as connection:
            connection.execute(upsert, values_of(document))

    def save_if_absent(self, documents: Sequence[Document]) -> None:
        if not documents:
            return
        # In key order, so that two servers' batches cannot deadlock.
        rows = [values_of(each) for each in sorted(documents, key=lambda d: (d.source_name, d.id))]
        with self.database.write() as connection:
            connection.execute(self.database.insert(table).on_conflict_do_nothing(), rows)

    def get(self, source_name: str, document_id: str) -> Document | None:
        query = table.select().where(table.c.source_name == source_name, table.c.id == document_id)
        with self.database.read() as connection:
            row = connection.execute(query).mappings().one_or_none()
        return None if row is None else Document(**row)

    def summaries(self, source_name: str, after: str, limit: int) -> list[Summary]:
        query = (
            sa.select(*(table.c[name] for name in SUMMARY_FIELDS))
            .where(table.c.source_name == source_name, table.c.id > after)
            .order_by(table.c.id)
            .limit(limit)
        )
        with self.database.read() as connection:
            return [Summary(*row) for row in connection.execute(query)]


def values_of(document: Document) -> dict[str, Any]:
    return {field.name: getattr(document, field.name) for field in fields(document)}
