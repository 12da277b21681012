"""Pauses with the jobs that they hold back, and the breakages and culprits of trunk."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "pauses",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
    )
    op.create_table(
        "held_jobs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("held_at", sa.Float, nullable=False),
    )
    op.create_table(
        "breakages",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("recovered_at", sa.Float),
        sa.Column("breakage", sa.JSON, nullable=False),
    )
    op.create_table(
        "culprits",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("landing", sa.Text, primary_key=True),
        sa.Column("breakage", sa.Text, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
    )
