"""The jobs that are worth a reader's time."""

from collections.abc import Collection

from bot.store.database import Database
from bot.store.job_runs import JobRun, runs

_row = runs.c


def notable(
    database: Database,
    repos: Collection[str],
    routine: Collection[str],
    limit: int,
    before: float | None = None,
) -> list[JobRun]:
    """Newest first, less the jobs with `routine` names that ended well."""
    query = runs.select().where(_row.repo.in_([repo.lower() for repo in repos]))
    query = query.where(_row.name.not_in(list(routine)) | (_row.state != "done"))
    if before is not None:
        query = query.where(_row.started_at < before)
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(_row.started_at.desc()).limit(limit))
        return [JobRun(**row) for row in rows.mappings()]
