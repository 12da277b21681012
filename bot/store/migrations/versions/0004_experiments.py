"""Experiments on runners, and their runs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "experiments",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("task", sa.JSON, nullable=False),
        sa.Column("runner", sa.Text, nullable=False),
        sa.Column("backend", sa.Text, nullable=False),
        sa.Column("notify", sa.JSON, nullable=False),
        sa.Column("pull", sa.Integer),
        sa.Column("pull_head", sa.Text),
        sa.Column("created_at", sa.Float, nullable=False),
        sa.Column("deadline", sa.Float, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("reason", sa.JSON),
        sa.Column("claimed_by", sa.Text),
        sa.Column("started_at", sa.Float),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("dispatched_at", sa.Float),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("run_url", sa.Text),
        sa.Column("result", sa.JSON),
    )
    op.create_index("experiments_by_state", "experiments", ["repo", "state"])
    op.create_index("experiments_by_start", "experiments", ["repo", "started_at"])
    op.create_table(
        "experiment_runs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("experiment", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("observation", sa.JSON, nullable=False),
    )
