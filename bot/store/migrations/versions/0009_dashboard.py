"""What became of the pull requests that the dashboard shows, and indexes for its pages."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "pull_states",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("base", sa.Text, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("head", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("closed_at", sa.Float),
        sa.Column("seen_at", sa.Float, nullable=False),
        sa.Column("markers", sa.JSON(none_as_null=True)),
        sa.Column("targets", sa.JSON, nullable=False),
    )
    op.create_table(
        "unopened_picks",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("target", sa.Text, primary_key=True),
        sa.Column("url", sa.Text, primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("landing", sa.Text, nullable=False),
        sa.Column("conflicts", sa.JSON, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
    )
    op.add_column(
        "failures", sa.Column("on_branch", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("job_runs", sa.Column("command", sa.Text))
    op.create_index(
        "failures_by_cause", "failures", ["repo", "cause", "failed_at", "outcome", "execution"]
    )
    op.create_index("experiments_by_age", "experiments", ["repo", "kind", "created_at"])
