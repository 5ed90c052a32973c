"""Deleting what `keep_days` says may be kept no longer, from the records and from both views."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from plg_crawler_assets.crawler.sources.model import Sources
from plg_crawler_assets.crawler.store.database import Database
from plg_crawler_assets.crawler.store.schema import changes, latest, null_shifts, records

DELETED_AT_ONCE = 5000
# How far back a mall's share of nulls is compared.
NULLS_WINDOW = timedelta(days=7)


@dataclass(frozen=True)
class Expiry:
    database: Database

    def delete_some(self, sources: Sources, now: datetime) -> int:
        """In short transactions. Returns how many rows it touched, so 0 when it is done."""
        count = self._delete(null_shifts, null_shifts.c.crawled_at < now - NULLS_WINDOW)
        for source in sources.sources:
            for data_type, recipe in source.recipes.items():
                if recipe.keep_days is not None:
                    cutoff = now - timedelta(days=recipe.keep_days)
                    count += self._expire(source.mall_id, data_type, cutoff)
        return count

    def _expire(self, mall_id: int, data_type: str, cutoff: datetime) -> int:
        def read_by_recipe(table: sa.Table) -> sa.ColumnElement[bool]:
            read_as = table.c.target["read_as"].as_string()
            direct = table.c.data_type.is_(None) & (read_as == data_type)
            return sa.and_(table.c.mall_id == mall_id, (table.c.data_type == data_type) | direct)

        # The row stays, since it tells when the last good run was, and how many items that found.
        emptied = sa.case((latest.c.crawled_at < cutoff, sa.null()), else_=latest.c["items"])
        stale = latest.update().where(
            read_by_recipe(latest), latest.c.compared_since < cutoff, latest.c["items"].is_not(None)
        )
        with self.database.write() as connection:
            self.database.lock_for_append(connection, records)
            connection.execute(stale.values(items=emptied, compared_since=cutoff))
        # A change goes with the earlier of its two runs, whose value it holds.
        count = self._delete(changes, read_by_recipe(changes) & (changes.c.old_crawled_at < cutoff))
        return count + self._delete(
            records, read_by_recipe(records) & (records.c.crawled_at < cutoff)
        )

    def _delete(self, table: sa.Table, which: sa.ColumnElement[bool]) -> int:
        """The search is outside the transaction, where it holds up no run."""
        found = self.database.rows(sa.select(table.c.id).where(which).limit(DELETED_AT_ONCE))
        if found:
            with self.database.write() as connection:
                connection.execute(table.delete().where(table.c.id.in_(row["id"] for row in found)))
        return len(found)
