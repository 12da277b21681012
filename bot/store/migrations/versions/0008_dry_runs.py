"""What a dry run withholds, imagines and keeps waiting; and each repository's own settings."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "withheld_writes",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.Column("url", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_index("withheld_writes_by_time", "withheld_writes", ["at"])
    op.create_table(
        "stand_ins",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("listed_in", sa.Text, nullable=False),
        sa.Column("value", sa.JSON, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
    )
    op.create_index("stand_ins_by_list", "stand_ins", ["repo", "listed_in"])
    op.create_table(
        "stand_in_counts",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("made", sa.Integer, nullable=False),
    )
    op.create_table(
        "parked_jobs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("ticket", sa.JSON, nullable=False),
    )
    op.create_table(
        "overrides",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("mistake", sa.JSON),
    )
