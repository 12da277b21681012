"""Flows' state leaves the cache, and a failure keeps what it takes to match it."""

import json
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_STATE_KEYS = ("audit replies #", "first-to-ask/", "gate/", "ignored/", "route/")


def upgrade() -> None:
    _move_state()
    for column in ("job_name", "labels", "detail"):
        op.add_column("failures", sa.Column(column, sa.Text, nullable=False, server_default=""))
    _fill_job_names()


def _move_state() -> None:
    state = op.create_table(
        "flow_state",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("stored_at", sa.Float, nullable=False),
        sa.Index("flow_state_by_age", "repo", "stored_at"),
    )
    memos = sa.table("memos", *(sa.column(each.name, each.type) for each in state.columns))
    is_state = sa.or_(*map(memos.c.key.startswith, _STATE_KEYS))
    rows = [row._asdict() for row in op.get_bind().execute(memos.select().where(is_state))]
    for row in rows:
        if row["key"].startswith("route/"):  # a bare name, where all the rest are JSON
            branch = zlib.decompress(row["value"]).decode()
            row["value"] = zlib.compress(json.dumps(branch).encode())
    op.bulk_insert(state, rows)
    op.execute(memos.delete().where(is_state))


def _fill_job_names() -> None:
    """A job's title is `WORKFLOW / NAME`."""
    failures = sa.table("failures", sa.column("job"), sa.column("job_name"))
    find = sa.func.instr if op.get_bind().dialect.name == "sqlite" else sa.func.strpos
    start = find(failures.c.job, " / ")
    name = sa.case((start > 0, sa.func.substr(failures.c.job, start + 3)), else_=failures.c.job)
    op.execute(failures.update().values(job_name=name))
