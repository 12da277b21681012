"""What CI's logs said about each reverted commit."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "revert_cases",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("facts", sa.JSON, nullable=False),
    )
