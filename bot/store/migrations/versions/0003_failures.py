"""The history of failures, and what diagnosis remembers between events."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "failures",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("repo", sa.Text, nullable=False),
        sa.Column("sha", sa.Text, nullable=False),
        sa.Column("execution", sa.Text, nullable=False),
        sa.Column("slot", sa.Text, nullable=False),
        sa.Column("pull", sa.Integer),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("run_id", sa.BigInteger, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("job_url", sa.Text, nullable=False),
        sa.Column("runner", sa.Text),
        sa.Column("device", sa.Text),
        sa.Column("failed_at", sa.Float, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text),
        sa.Column("cause", sa.Text),
        sa.Column("test", sa.Text),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("headline", sa.Text, nullable=False),
        sa.Column("excerpt", sa.Text, nullable=False),
        sa.Column("advice", sa.Text, nullable=False),
        sa.Column("cured", sa.Boolean, nullable=False),
    )
    op.create_index(
        "failures_by_commit", "failures", ["repo", "sha", "execution", "slot"], unique=True
    )
    op.create_index("failures_by_time", "failures", ["repo", "failed_at", "cause", "outcome"])
    op.create_index("failures_by_outcome", "failures", ["repo", "outcome", "failed_at", "test"])
    op.create_index("failures_by_fingerprint", "failures", ["repo", "cured", "fingerprint"])
    op.create_table(
        "memos",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("stored_at", sa.Float, nullable=False),
    )
    op.create_index("memos_by_age", "memos", ["repo", "stored_at"])
    op.create_table(
        "reviews",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("booked_by", sa.Text),
    )
    op.create_table(
        "review_waits",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("run_id", sa.BigInteger, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
    )
