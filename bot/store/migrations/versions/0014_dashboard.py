"""What the dashboard needs to tell of branches, pull requests and jobs, and to search failures."""

import logging

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# On SQLite, a migration that rebuilds `failures` drops these triggers, and must make them again.
_ADD = "INSERT INTO failure_text (rowid, test, headline) VALUES (new.id, new.test, new.headline);"
_REMOVE = """INSERT INTO failure_text (failure_text, rowid, test, headline)
    VALUES ('delete', old.id, old.test, old.headline);"""
_SQLITE_SEARCH = (
    """CREATE VIRTUAL TABLE failure_text USING fts5 (
        test, headline, content='failures', content_rowid='id', tokenize='trigram',
        detail=none, columnsize=0
    )""",
    "INSERT INTO failure_text (failure_text) VALUES ('rebuild')",
    f"CREATE TRIGGER failure_text_insert AFTER INSERT ON failures BEGIN {_ADD} END",
    f"CREATE TRIGGER failure_text_delete AFTER DELETE ON failures BEGIN {_REMOVE} END",
    f"""CREATE TRIGGER failure_text_update AFTER UPDATE ON failures
        WHEN old.test IS NOT new.test OR old.headline <> new.headline BEGIN {_REMOVE} {_ADD} END""",
)
_POSTGRESQL_SEARCH = (
    "CREATE EXTENSION IF NOT EXISTS pg_trgm",
    """CREATE INDEX failure_text ON failures USING gin (test gin_trgm_ops, headline gin_trgm_ops)
        WITH (gin_pending_list_limit = 256)""",
)

log = logging.getLogger(__name__)


def upgrade() -> None:
    _add_branches()
    _add_pull_summaries()
    _add_commit_links()
    _add_columns()
    _add_indexes()
    _add_search()


def _text(name: str, primary_key: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.Text, primary_key=primary_key, nullable=False)


def _add_branches() -> None:
    op.create_table(
        "watched_branches",
        _text("repo", primary_key=True),
        _text("name", primary_key=True),
        sa.Column("is_trunk", sa.Boolean, nullable=False),
        _text("commits"),
    )
    op.create_table(
        "ci_runs",
        _text("repo", primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        *map(_text, ("branch", "sha")),
        sa.Column("workflow_id", sa.BigInteger, nullable=False),
        *map(_text, ("workflow", "event")),
        sa.Column("attempt", sa.Integer, nullable=False),
        _text("result"),
        sa.Column("at", sa.Float, nullable=False),
        sa.Index("ci_runs_by_commit", "repo", "sha", "branch"),
    )
    op.create_table(
        "ci_jobs",
        _text("repo", primary_key=True),
        _text("sha", primary_key=True),
        _text("name", primary_key=True),
        sa.Column("run_id", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.BigInteger, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        _text("result"),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("has_failed", sa.Boolean, nullable=False),
        sa.Index("ci_jobs_by_failure", "repo", "has_failed", "sha"),
    )


def _add_pull_summaries() -> None:
    op.create_table(
        "pull_summaries",
        _text("repo", primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        *map(_text, ("title", "author", "base", "branch", "head", "state")),
        sa.Column("merged_as", sa.Text),
        sa.Column("reverts", sa.Integer),
        sa.Column("updated_at", sa.Float, nullable=False),
        sa.Index("pull_summaries_by_merge", "repo", "merged_as"),
        sa.Index("pull_summaries_by_revert", "repo", "reverts"),
    )


def _add_commit_links() -> None:
    links = {
        kind: op.create_table(
            f"{kind}_commits",
            *(_text(name, primary_key=True) for name in ("repo", "sha", kind)),
            sa.Index(f"{kind}_commits_by_{kind}", "repo", kind),
        )
        for kind in ("breakage", "experiment")
    }
    stored = sa.table("experiments", sa.column("repo"), sa.column("id"), sa.column("task", sa.JSON))
    rows = []
    for repo, id, task in op.get_bind().execute(stored.select()):
        request = task.get("request") or task.get("plan") or {}
        spanned = request.get("commits", ()) if request.get("bisect") else ()
        shas = filter(None, {request.get("head"), *spanned})
        rows += [{"repo": repo, "sha": sha, "experiment": id} for sha in shas]
    op.bulk_insert(links["experiment"], rows)


def _add_columns() -> None:
    op.add_column("job_runs", sa.Column("subject", sa.JSON(none_as_null=True)))
    op.add_column("job_runs", sa.Column("effects", sa.JSON(none_as_null=True)))
    op.add_column(
        "job_runs", sa.Column("idle", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("pull_states", sa.Column("markers_issue", sa.Integer))
    op.add_column("pull_states", sa.Column("undone_by", sa.Text))
    needless = sa.Column("is_needless", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("pull_states", needless)
    op.add_column(
        "unopened_picks", sa.Column("why", sa.Text, nullable=False, server_default="conflict")
    )
    for column in ("reason", "reply"):
        op.add_column(
            "unopened_picks", sa.Column(column, sa.Text, nullable=False, server_default="")
        )


def _add_indexes() -> None:
    by_branch = ["repo", "branch", "failed_at", "cause", "outcome"]
    op.create_index("failures_by_branch", "failures", by_branch)
    op.create_index("failures_by_pull", "failures", ["repo", "pull", "failed_at"])
    op.create_index("failures_by_test", "failures", ["repo", "test", "failed_at"])
    op.create_index("job_runs_by_work", "job_runs", ["idle", "started_at"])
    op.create_index("job_runs_by_thread", "job_runs", ["number", "repo", "started_at"])
    op.create_index("experiments_by_time", "experiments", ["repo", "created_at", "kind"])
    op.create_index("breakages_by_recovery", "breakages", ["repo", "recovered_at"])


def _add_search() -> None:
    """Where the database can't index parts of words, a search reads every failure instead."""
    connection = op.get_bind()
    statements = _SQLITE_SEARCH if connection.dialect.name == "sqlite" else _POSTGRESQL_SEARCH
    try:
        with connection.begin_nested():
            for statement in statements:
                connection.exec_driver_sql(statement)
    except sa.exc.DatabaseError as error:
        log.warning("The dashboard's search has no index, and will be slower: %s", error.orig)
