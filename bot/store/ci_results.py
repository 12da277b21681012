"""How each CI run of a watched branch ended, and each of its jobs.

Webhooks come late, twice and out of order, so a write takes effect only if it is the later news.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from bot.store.database import Database, metadata

Result = Literal["passed", "failed", "running", "skipped", "cancelled"]

DECIDED = ("passed", "failed")

runs_table = sa.Table(
    "ci_runs",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("id", sa.BigInteger, primary_key=True),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("sha", sa.Text, nullable=False),
    sa.Column("workflow_id", sa.BigInteger, nullable=False),
    sa.Column("workflow", sa.Text, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
    sa.Index("ci_runs_by_commit", "repo", "sha", "branch"),
)
jobs_table = sa.Table(
    "ci_jobs",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("run_id", sa.BigInteger, primary_key=True),
    sa.Column("id", sa.BigInteger, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
    sa.Column("has_failed", sa.Boolean, nullable=False),
    sa.Index("ci_jobs_by_failure", "repo", "has_failed", "sha"),
)
# A cancellation or a skip hides no result. Of two jobs with one name, the failure is kept.
# These run as a webhook arrives, and to build one takes longer than to run it.
_SAVE_JOB = sa.text("""
    INSERT INTO ci_jobs (repo, sha, name, run_id, id, attempt, result, at, has_failed)
    VALUES (:repo, :sha, :name, :run_id, :id, :attempt, :result, :at, :has_failed)
    ON CONFLICT (repo, sha, name, run_id) DO UPDATE
    SET id = excluded.id, attempt = excluded.attempt, result = excluded.result, at = excluded.at,
        has_failed = ci_jobs.has_failed OR excluded.has_failed
    WHERE CASE
        WHEN excluded.result NOT IN ('passed', 'failed')
            THEN ci_jobs.result NOT IN ('passed', 'failed') AND excluded.attempt >= ci_jobs.attempt
        WHEN ci_jobs.result NOT IN ('passed', 'failed') THEN TRUE
        WHEN excluded.attempt = ci_jobs.attempt THEN excluded.result = 'failed'
        ELSE excluded.attempt > ci_jobs.attempt
    END
""")
_SAVE_RUN = sa.text("""
    INSERT INTO ci_runs (repo, id, branch, sha, workflow_id, workflow, event, attempt, result, at)
    VALUES (:repo, :id, :branch, :sha, :workflow_id, :workflow, :event, :attempt, :result, :at)
    ON CONFLICT (repo, id) DO UPDATE
    SET attempt = excluded.attempt, result = excluded.result, at = excluded.at
    WHERE CASE
        WHEN excluded.result NOT IN ('passed', 'failed')
            THEN ci_runs.result = 'running' AND excluded.attempt >= ci_runs.attempt
        ELSE ci_runs.result NOT IN ('passed', 'failed') OR excluded.attempt > ci_runs.attempt
    END
""")
_FORGET_EARLIER = sa.text("""
    DELETE FROM ci_runs WHERE repo = :repo AND sha = :sha AND branch = :branch
    AND workflow_id = :workflow_id AND event = :event AND id + 0 < :id AND result <> 'running'
""")


@dataclass(frozen=True)
class RunRecord:
    id: int
    branch: str
    sha: str
    workflow_id: int
    workflow: str  # its name
    event: str
    attempt: int
    result: Result
    at: float  # when it came to that


@dataclass(frozen=True)
class JobRecord:
    sha: str
    name: str
    run_id: int
    id: int
    attempt: int
    result: Result
    at: float
    has_failed: bool  # in this attempt or an earlier one


def save_run(database: Database, repo: str, run: RunRecord) -> None:
    """A schedule may test one commit for weeks, so only its latest result is kept."""
    row = vars(run) | {"repo": repo.lower()}
    with database.transaction() as connection:
        connection.execute(_SAVE_RUN, row)
        if run.result in DECIDED:
            connection.execute(_FORGET_EARLIER, row)


def save_jobs(database: Database, repo: str, jobs: Sequence[JobRecord]) -> None:
    if rows := [vars(job) | {"repo": repo.lower()} for job in sorted(jobs, key=lambda e: e.name)]:
        with database.transaction() as connection:
            connection.execute(_SAVE_JOB, rows)


def prune(database: Database, repo: str, keep: Collection[str], now: float) -> None:
    """`keep` are the commits still on show. A day's grace lets a result come before its push."""
    run, job, before = runs_table.c, jobs_table.c, now - 86_400
    ours = run.repo == repo.lower()
    database.delete(runs_table, ours, run.at < before, run.sha.not_in(keep))
    has_run = sa.exists().where(ours, run.id == job.run_id)
    database.delete(jobs_table, job.repo == repo.lower(), job.at < before, ~has_run)
