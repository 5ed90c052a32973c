"""Reading records. They become visible in the order of their ids, so `after` misses none."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from plg_crawler_assets.contract import Record, RecordPage, RecordSummary
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import records

NEWEST = 20
# A page ends early past this, since a field can be as large as the page that it came from.
PAGE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Choice:
    data_type: str | None = None
    reference_prefix: str | None = None
    job_id: int | None = None
    since: datetime | None = None

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        column, found = records.c, []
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
    database: Database

    def page(self, choice: Choice, after: int, limit: int) -> RecordPage:
        query = records.select().where(*choice.conditions(), records.c.id > after)
        return self._read(query.order_by(records.c.id), limit)

    def summary(self, choice: Choice) -> RecordSummary:
        query = records.select().where(*choice.conditions())
        newest = self._read(query.order_by(records.c.id.desc()), NEWEST).data
        with self.database.read() as connection:
            count = connection.scalar(query.with_only_columns(sa.func.count(records.c.id)))
        return RecordSummary(records=count or 0, newest=newest)

    def _read(self, query: sa.Select[*tuple[object, ...]], limit: int) -> RecordPage:
        found: list[Record] = []
        size = 0
        with self.database.read() as connection, connection.execute(query.limit(limit + 1)) as rows:
            for row in rows.mappings():
                if len(found) == limit or size > PAGE_CHARACTERS:
                    return RecordPage(data=found, has_next=True)
                found.append(Record.model_validate(dict(row)))
                size += len(str(row["fields"]))
        return RecordPage(data=found, has_next=False)
