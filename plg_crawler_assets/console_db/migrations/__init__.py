"""The ledger's Alembic migrations. Only `init` runs them."""

import io
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config


def _config(**attributes: object) -> Config:
    config = Config(attributes=attributes)
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def migrate(connection: sa.Connection) -> None:
    command.upgrade(_config(connection=connection), "head")


def migration_sql(dialect_name: str) -> str:
    """The DDL of a whole ledger. Connects to nothing."""
    script = io.StringIO()
    command.upgrade(_config(dialect_name=dialect_name, output_buffer=script), "head", sql=True)
    return script.getvalue()
