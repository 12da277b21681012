"""Sheriff's own branches and pull requests, picks that wait for a merge, and syncs."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "pushes",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("branch", sa.Text, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("cause", sa.Text, nullable=False),
    )
    op.create_table(
        "proposals",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("conflicts", sa.JSON, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("order", sa.JSON(none_as_null=True)),
        sa.Column("landing", sa.Text),
    )
    op.create_index("proposals_by_target", "proposals", ["repo", "target"])
    op.create_table(
        "waiting_picks",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("purpose", sa.Text, primary_key=True),
        sa.Column("request", sa.JSON, nullable=False),
    )
    op.create_table(
        "landings",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("closed_at", sa.Text, nullable=False),
        sa.Column("commits", sa.JSON, nullable=False),
    )
    op.create_table(
        "syncs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("branch", sa.Text, primary_key=True),
        sa.Column("issue", sa.Integer, nullable=False),
        sa.Column("planned_by", sa.Text),
        sa.Column("rows", sa.JSON, nullable=False),
    )
