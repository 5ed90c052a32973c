"""Jobs, executions, documents and records."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _jobs()
    _executions()
    _documents()
    _records()


def _jobs() -> None:
    op.create_table(
        "crawler_jobs",
        sa.Column("id", KEY),
        sa.Column("reference", sa.String(191)),
        sa.Column("data_type", sa.String(32)),
        sa.Column("mall_id", sa.BigInteger, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("target", sa.JSON, nullable=False),
        sa.Column("schedule_id", sa.BigInteger),
        sa.Column("priority", sa.BigInteger, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("queue", sa.String(8)),
        sa.Column("next_run_at", MOMENT),
        sa.Column("last_run_at", MOMENT),
        sa.Column("retry_count", sa.Integer, nullable=False),
        sa.Column("lock_token", sa.String(32)),
        sa.Column("locked_at", MOMENT),
        sa.Column("content_hash", sa.String(64)),
        sa.Column("interval_seconds", sa.Double),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="crawler_jobs_pk"),
        sa.UniqueConstraint("reference", name="crawler_jobs_reference_uq"),
        sqlite_autoincrement=True,
    )
    for index in (
        "waiting ON crawler_jobs (next_run_at) WHERE queue = 'waiting'",
        "ready ON crawler_jobs (mall_id, host, priority DESC, next_run_at, id)"
        " WHERE queue = 'ready'",
        "locked ON crawler_jobs (locked_at) WHERE locked_at IS NOT NULL",
    ):
        op.execute(f"CREATE INDEX crawler_jobs_{index}")


def _executions() -> None:
    table = "crawler_executions"
    op.create_table(
        table,
        sa.Column("id", KEY),
        sa.Column("job_id", sa.BigInteger, nullable=False),
        sa.Column("data_type", sa.String(32)),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("pages", sa.Integer, nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("finished_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"{table}_pk"),
        sa.ForeignKeyConstraint(["job_id"], ["crawler_jobs.id"], name=f"{table}_job_id_fk"),
        sqlite_autoincrement=True,
    )
    op.create_index(f"{table}_window", table, ["data_type", "outcome", "finished_at", "id"])
    op.create_index(f"{table}_job", table, ["job_id", "id"])


def _documents() -> None:
    op.create_table(
        "crawler_documents",
        sa.Column("source_name", sa.String(64)),
        sa.Column("id", sa.String(64)),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("meta_description", sa.Text),
        sa.Column("canonical_url", sa.Text),
        sa.Column("word_count", sa.Integer, nullable=False),
        sa.Column("crawled_at", MOMENT, nullable=False),
        sa.Column("open_graph", sa.JSON, nullable=False),
        sa.Column("json_ld_data", sa.JSON, nullable=False),
        sa.Column("raw_text", sa.Text, nullable=False),
        sa.Column("raw_html", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("source_name", "id", name="crawler_documents_pk"),
    )


def _records() -> None:
    table = "crawler_records"
    op.create_table(
        table,
        sa.Column("id", KEY),
        sa.Column("job_id", sa.BigInteger, nullable=False),
        sa.Column("execution_id", sa.BigInteger, nullable=False),
        sa.Column("reference", sa.String(191)),
        sa.Column("data_type", sa.String(32)),
        sa.Column("mall_id", sa.BigInteger, nullable=False),
        sa.Column("target", sa.JSON, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("crawled_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"{table}_pk"),
        sa.ForeignKeyConstraint(["job_id"], ["crawler_jobs.id"], name=f"{table}_job_id_fk"),
        sqlite_autoincrement=True,
    )
    op.create_index(f"{table}_type", table, ["data_type", "id"])
    op.create_index(f"{table}_job", table, ["job_id", "id"])
