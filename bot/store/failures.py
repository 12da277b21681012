"""The history of failures: one row for each failing test, or other error, in each job."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields

import sqlalchemy as sa

from bot.ci.verdicts import Outcome
from bot.store.database import Database, metadata

failures_table = sa.Table(
    "failures",
    metadata,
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
    sa.Column("job_name", sa.Text, nullable=False, server_default=""),
    sa.Column("labels", sa.Text, nullable=False, server_default=""),
    sa.Column("detail", sa.Text, nullable=False, server_default=""),
    sa.Index("failures_by_branch", "repo", "branch", "failed_at", "cause", "outcome"),
    sa.Index("failures_by_pull", "repo", "pull", "failed_at"),
    sa.Index("failures_by_test", "repo", "test", "failed_at"),
    sa.Index("failures_by_cause", "repo", "cause", "failed_at", "outcome", "execution"),
    sa.Index("failures_by_commit", "repo", "sha", "execution", "slot", unique=True),
    sa.Index("failures_by_time", "repo", "failed_at", "cause", "outcome"),
    sa.Index("failures_by_outcome", "repo", "outcome", "failed_at", "test"),
    sa.Index("failures_by_fingerprint", "repo", "cured", "fingerprint"),
)
_IN_ONE_QUERY = 500


@dataclass(frozen=True)
class FailureRecord:
    sha: str
    execution: str  # of the job: a partial re-run's copy of a job has the same
    slot: str  # tells it from the job's other failures
    pull: int | None  # the one under test, or the one that landed as this commit
    branch: str  # the pull request's base, or the branch that the commit is on
    run_id: int
    job: str
    job_url: str
    runner: str | None
    device: str | None
    failed_at: float
    outcome: str
    fingerprint: str | None = None
    cause: str | None = None
    test: str | None = None
    title: str = ""
    headline: str = ""
    excerpt: str = ""
    advice: str = ""
    cured: bool = False  # the job then passed at the same commit
    on_branch: bool = False  # the commit had landed
    job_name: str = ""  # `job`, less its workflow's name
    labels: str = ""  # of the runner, one on each line
    detail: str = ""


_SELECT = sa.select(*(failures_table.c[field.name] for field in fields(FailureRecord)))


def at_commit(database: Database, repo: str, sha: str) -> list[FailureRecord]:
    with database.transaction() as connection:
        return [FailureRecord(*row) for row in connection.execute(_SELECT.where(_at(repo, sha)))]


def record(database: Database, repo: str, sha: str, records: Sequence[FailureRecord]) -> None:
    """Replace what is stored of these executions. A failure that stays keeps its id."""
    executions = {each.execution for each in records}
    stored = {each for each in at_commit(database, repo, sha) if each.execution in executions}
    gone = {(each.execution, each.slot) for each in stored}
    gone -= {(each.execution, each.slot) for each in records}
    changed = [{"repo": repo.lower(), **asdict(each)} for each in records if each not in stored]
    insert = database.insert(failures_table)
    upsert = insert.on_conflict_do_update(
        index_elements=["repo", "sha", "execution", "slot"],
        set_={field.name: insert.excluded[field.name] for field in fields(FailureRecord)},
    )
    with database.transaction() as connection:
        for execution, slot in gone:
            row = (failures_table.c.execution == execution) & (failures_table.c.slot == slot)
            connection.execute(failures_table.delete().where(_at(repo, sha), row))
        for each in changed:
            connection.execute(upsert, each)


def mark_cured(database: Database, repo: str, sha: str, executions: Collection[str]) -> None:
    """A failure that a re-run cured was flaky, unless it was already put down to the machine."""
    outcome = failures_table.c.outcome
    revised = sa.case((outcome == Outcome.INFRASTRUCTURE.value, outcome), else_=Outcome.FLAKY.value)
    rows = failures_table.update().where(_at(repo, sha), failures_table.c.execution.in_(executions))
    with database.transaction() as connection:
        connection.execute(rows.values(cured=True, outcome=revised))


def cured(
    database: Database, repo: str, fingerprints: Sequence[str], since: float
) -> list[FailureRecord]:
    """The times that a re-run cured one of these failures, oldest first."""
    row = failures_table.c
    query = _SELECT.where(row.repo == repo.lower(), row.cured == sa.true(), row.failed_at > since)
    found: list[FailureRecord] = []
    with database.transaction() as connection:
        for start in range(0, len(fingerprints), _IN_ONE_QUERY):
            wanted = row.fingerprint.in_(fingerprints[start : start + _IN_ONE_QUERY])
            found += (FailureRecord(*each) for each in connection.execute(query.where(wanted)))
    return sorted(found, key=lambda each: each.failed_at)


def lately(
    database: Database, repo: str, fingerprints: Sequence[str], since: float
) -> list[FailureRecord]:
    """The latest failures with one of the first few hundred fingerprints, newest first."""
    row = failures_table.c
    query = _SELECT.where(row.repo == repo.lower(), row.failed_at > since)
    query = query.where(row.fingerprint.in_(fingerprints[:_IN_ONE_QUERY]))
    with database.transaction() as connection:
        newest = connection.execute(query.order_by(row.failed_at.desc()).limit(_IN_ONE_QUERY))
        return [FailureRecord(*each) for each in newest]


def prune(database: Database, repo: str, before: float) -> None:
    old = (failures_table.c.repo == repo.lower()) & (failures_table.c.failed_at < before)
    database.delete(failures_table, old)


def _at(repo: str, sha: str) -> sa.ColumnElement[bool]:
    return (failures_table.c.repo == repo.lower()) & (failures_table.c.sha == sha)
