"""Each job's last good run, and what changed from run to run. `migrate` fills them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_Time = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("crawler_records", sa.Column("item_key", sa.String(32)))
    op.create_table(
        "crawler_latest",
        sa.Column("job_id", _Key, autoincrement=False),
        sa.Column("reference", sa.String(191)),
        sa.Column("data_type", sa.String(32)),
        sa.Column("mall_id", sa.BigInteger, nullable=False),
        sa.Column("target", sa.JSON, nullable=False),
        sa.Column("crawled_at", _Time, nullable=False),
        sa.Column("compared_since", _Time, nullable=False),
        sa.Column("is_list", sa.Boolean, nullable=False),
        sa.Column("key_field", sa.Text),
        sa.Column("item_count", sa.Integer, nullable=False),
        sa.Column("null_shares", sa.JSON, nullable=False),
        sa.Column("items", sa.JSON),
        sa.PrimaryKeyConstraint("job_id", name="crawler_latest_pk"),
        _of_a_job("crawler_latest"),
    )
    op.create_table(
        "crawler_changes",
        sa.Column("id", _Key),
        sa.Column("job_id", sa.BigInteger, nullable=False),
        sa.Column("reference", sa.String(191)),
        sa.Column("data_type", sa.String(32)),
        sa.Column("mall_id", sa.BigInteger, nullable=False),
        sa.Column("target", sa.JSON, nullable=False),
        sa.Column("crawled_at", _Time, nullable=False),
        sa.Column("old_crawled_at", _Time, nullable=False),
        sa.Column("item", sa.Text),
        sa.Column("field", sa.Text, nullable=False),
        sa.Column("old_and_new", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="crawler_changes_pk"),
        _of_a_job("crawler_changes"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "crawler_null_shifts",
        sa.Column("id", _Key),
        sa.Column("job_id", sa.BigInteger, nullable=False),
        sa.Column("crawled_at", _Time, nullable=False),
        sa.Column("field", sa.Text, nullable=False),
        sa.Column("rise", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="crawler_null_shifts_pk"),
        _of_a_job("crawler_null_shifts"),
    )
    for index in (
        "records_time ON crawler_records (data_type, crawled_at)",
        "records_item ON crawler_records (item_key, id) WHERE item_key IS NOT NULL",
        "latest_type ON crawler_latest (data_type, job_id)",
        "changes_type ON crawler_changes (data_type, id)",
        "changes_time ON crawler_changes (data_type, crawled_at)",
        "changes_job ON crawler_changes (job_id, id)",
        "null_shifts_time ON crawler_null_shifts (crawled_at)",
    ):
        op.execute(f"CREATE INDEX crawler_{index}")


def _of_a_job(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["job_id"], ["crawler_jobs.id"], name=f"{table}_job_id_fk")
