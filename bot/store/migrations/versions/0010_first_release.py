"""The schema of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "breakages",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("recovered_at", sa.Float),
        sa.Column("breakage", sa.JSON, nullable=False),
    )
    op.create_table(
        "chores",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("done_at", sa.Float, nullable=False),
    )
    op.create_table(
        "culprits",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("landing", sa.Text, primary_key=True),
        sa.Column("breakage", sa.Text, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
    )
    op.create_table(
        "experiment_runs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("experiment", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("observation", sa.JSON, nullable=False),
    )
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
        sa.Column("in_doubt", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("run_url", sa.Text),
        sa.Column("result", sa.JSON),
        sa.Index("experiments_by_age", "repo", "kind", "created_at"),
        sa.Index("experiments_by_start", "repo", "started_at"),
        sa.Index("experiments_by_state", "repo", "state"),
    )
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
        sa.Column("on_branch", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Index("failures_by_cause", "repo", "cause", "failed_at", "outcome", "execution"),
        sa.Index("failures_by_commit", "repo", "sha", "execution", "slot", unique=True),
        sa.Index("failures_by_fingerprint", "repo", "cured", "fingerprint"),
        sa.Index("failures_by_outcome", "repo", "outcome", "failed_at", "test"),
        sa.Index("failures_by_time", "repo", "failed_at", "cause", "outcome"),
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
        sa.Column("command", sa.Text),
        sa.Index("job_runs_by_state", "state", "started_at"),
        sa.Index("job_runs_by_time", "started_at"),
    )
    op.create_table(
        "job_tallies",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, primary_key=True),
        sa.Column("bucket", sa.Text, primary_key=True),
        sa.Column("attempts", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
    )
    op.create_table(
        "landings",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("closed_at", sa.Text, nullable=False),
        sa.Column("commits", sa.JSON, nullable=False),
    )
    op.create_table(
        "memos",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.Column("stored_at", sa.Float, nullable=False),
        sa.Index("memos_by_age", "repo", "stored_at"),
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
    op.create_table(
        "overrides",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("mistake", sa.JSON),
    )
    op.create_table(
        "parked_jobs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("ticket", sa.JSON, nullable=False),
    )
    op.create_table(
        "pause_commands",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("comment_id", sa.BigInteger, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("word", sa.Text, nullable=False),
    )
    op.create_table(
        "pauses",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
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
        sa.Index("proposals_by_target", "repo", "target"),
    )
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
        "pushes",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("branch", sa.Text, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("cause", sa.Text, nullable=False),
    )
    op.create_table(
        "rate_limits",
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("until", sa.Float, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
    )
    op.create_table(
        "revert_cases",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("facts", sa.JSON, nullable=False),
    )
    op.create_table(
        "review_waits",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("run_id", sa.BigInteger, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
    )
    op.create_table(
        "reviews",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("sha", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("booked_by", sa.Text),
    )
    op.create_table(
        "stand_in_counts",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("made", sa.Integer, nullable=False),
    )
    op.create_table(
        "stand_ins",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("listed_in", sa.Text, nullable=False),
        sa.Column("value", sa.JSON, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        sa.Index("stand_ins_by_list", "repo", "listed_in"),
    )
    op.create_table(
        "syncs",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("branch", sa.Text, primary_key=True),
        sa.Column("issue", sa.Integer, nullable=False),
        sa.Column("planned_by", sa.Text),
        sa.Column("rows", sa.JSON, nullable=False),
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
    op.create_table(
        "waiting_picks",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("purpose", sa.Text, primary_key=True),
        sa.Column("request", sa.JSON, nullable=False),
    )
    op.create_table(
        "withheld_writes",
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("number", sa.Integer),
        sa.Column("url", sa.Text),
        sa.Column("text", sa.Text, nullable=False),
        sa.Index("withheld_writes_by_time", "at"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("alive_until", sa.Float, nullable=False),
        sa.Column("host", sa.Text),
        sa.Column("lanes", sa.JSON(none_as_null=True)),
    )
