"""The console's own tables. They belong to another application, and are never altered."""

import sqlalchemy as sa

from plg_crawler_assets.domain.data_types import DATA_TYPES, DataType

metadata = sa.MetaData()

# SQLite numbers rows by itself only where the key is spelled INTEGER.
KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")

malls = sa.Table("malls", metadata, sa.Column("id", KEY, primary_key=True))


def _own_column(data_type: DataType, name: str) -> sa.Column[int] | sa.Column[str]:
    if name == data_type.parent_column:
        return sa.Column(name, sa.BigInteger, unique=True)
    return sa.Column(name, sa.BigInteger) if name == "mall_id" else sa.Column(name, sa.String(255))


def _table(data_type: DataType) -> sa.Table:
    return sa.Table(
        data_type.table,
        metadata,
        sa.Column("id", KEY, primary_key=True),
        *(_own_column(data_type, name) for name in data_type.own_columns),
        sa.Column("schedule_id", sa.Integer),
        sa.Column("schedule_priority", sa.Integer),
        sa.Column("sending_status", sa.Integer),
        sa.Column("crawl_status", sa.Integer),
        sa.Column("status", sa.Integer),
        sa.Column("crawl_config_id", sa.BigInteger),
        mysql_charset="utf8mb4",
        # A new row must not take a deleted row's id, and with it that row's history.
        sqlite_autoincrement=True,
    )


TABLES = {data_type: _table(data_type) for data_type in DATA_TYPES}


def column_types(data_type: DataType) -> dict[str, str]:
    """The columns that the pipeline needs, with their SQL types."""
    return {column.name: str(column.type).lower() for column in TABLES[data_type].columns}
