"""How jobs went, which lanes workers serve, rate limits, and the deliveries that were missed."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("workers", sa.Column("host", sa.Text))
    op.add_column("workers", sa.Column("lanes", sa.JSON))
    op.create_table(
        "job_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("repo", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("seconds", sa.Float),
    )
    op.create_index("job_runs_by_time", "job_runs", ["started_at"])
    op.create_index("job_runs_by_state", "job_runs", ["state", "started_at"])
    op.create_table(
        "job_tallies",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, primary_key=True),
        sa.Column("bucket", sa.Text, primary_key=True),
        sa.Column("attempts", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
    )
    op.create_table(
        "rate_limits",
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("until", sa.Float, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
    )
    op.create_table(
        "chores",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("done_at", sa.Float, nullable=False),
    )
    op.create_table(
        "missed_deliveries",
        sa.Column("guid", sa.Text, primary_key=True),
        sa.Column("attempt", sa.BigInteger, nullable=False),
        sa.Column("urgency", sa.Integer, nullable=False),
        sa.Column("missed_at", sa.Float, nullable=False),
        sa.Column("times_asked", sa.Integer, nullable=False),
        sa.Column("due", sa.Float),
    )
