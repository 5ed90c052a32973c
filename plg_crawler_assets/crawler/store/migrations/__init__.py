"""Bringing the crawler's tables up to date."""

from pathlib import Path

from alembic import command
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from plg_crawler_assets.crawler.store.database import Database, StoreDownError
from plg_crawler_assets.crawler.store.recording import fill_views, has_views
from plg_crawler_assets.crawler.store.schema import VERSION_TABLE
from plg_crawler_assets.databases import alembic_config


def migrate(database: Database, *, short_ids: bool = False) -> None:
    """In one transaction. Raises StoreDownError, with the cause, if the database can't be used."""
    config = alembic_config(Path(__file__).parent)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    try:
        with database.any_fault_as_down(), database.migrating(short_ids=short_ids) as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            if not known.issuperset(context.get_current_heads()):
                raise StoreDownError("a newer version has migrated it; upgrade plg-crawler-assets")
            config.attributes["connection"] = connection
            had_views = has_views(connection)
            command.upgrade(config, "head")
            if not had_views:
                # Here, since today's code needs today's tables, which a revision may not have.
                fill_views(database, connection)
    except OSError as error:
        raise StoreDownError(f"{error.filename}: {error.strerror}") from None
