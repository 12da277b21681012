"""An account's budget of calls, and the time at which a `!pause` was posted."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("rate_limits", sa.Column("remaining", sa.Integer))
    op.add_column("rate_limits", sa.Column("allowance", sa.Integer))
    op.add_column("rate_limits", sa.Column("resets_at", sa.Float))
    op.add_column(
        "pause_commands", sa.Column("posted_at", sa.Float, nullable=False, server_default="0")
    )
