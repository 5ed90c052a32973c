"""The ledger's Alembic migrations. Only `init` runs them."""

import io
from pathlib import Path

import sqlalchemy as sa
from alembic import command

from plg_crawler_assets.databases import alembic_config

_SCRIPTS = Path(__file__).parent


def migrate(connection: sa.Connection) -> None:
    command.upgrade(alembic_config(_SCRIPTS, connection=connection), "head")


def migration_sql(dialect_name: str) -> str:
    """The DDL of a whole ledger. Connects to nothing."""
    script = io.StringIO()
    command.upgrade(
        alembic_config(_SCRIPTS, dialect_name=dialect_name, output_buffer=script), "head", sql=True
    )
    return script.getvalue()
