"""The frontier's links."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "crawler_links",
        sa.Column("source_name", sa.String(64)),
        sa.Column("id", sa.String(64)),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("via", sa.Text, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("holder", sa.String(32)),
        sa.Column("failure", sa.Text),
        sa.PrimaryKeyConstraint("source_name", "id", name="crawler_links_pk"),
    )
    for index in (
        "unfinished ON crawler_links (host, due_at) WHERE due_at IS NOT NULL",
        "held ON crawler_links (holder) WHERE holder IS NOT NULL",
    ):
        op.execute(f"CREATE INDEX crawler_links_{index}")
