"""What it takes to outlast deliveries that come out of order, and answers that never come."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "pause_commands",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("comment_id", sa.BigInteger, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("word", sa.Text, nullable=False),
    )
    op.add_column(
        "experiments", sa.Column("in_doubt", sa.Boolean, nullable=False, server_default=sa.false())
    )
