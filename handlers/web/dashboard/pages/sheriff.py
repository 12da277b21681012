"""The pages about Sheriff itself: its jobs, and what a dry run would have written."""

from flask import Response

from bot.store import job_runs, withheld
from handlers.web.dashboard import query
from handlers.web.dashboard.health import wellbeing
from handlers.web.dashboard.job_titles import ROUTINE
from handlers.web.dashboard.visit import PAGE, Visit

_JOB_STATES: dict[str, tuple[job_runs.State, ...]] = {
    "failed": ("failed", "refused", "retrying"),
    "any": (),
}


def jobs(visit: Visit) -> Response:
    """Of every repository, as they share the workers."""
    database, repos, before = visit.database, visit.repos, query.before()
    if state := query.choice("state", _JOB_STATES):
        rows = job_runs.recent(database, repos, _JOB_STATES[state], before, PAGE + 1)
    else:
        rows = job_runs.recent(database, repos, before=before, limit=PAGE + 1, routine=ROUTINE)
    return visit.show_list(
        "jobs", rows, lambda row: row.started_at, state=state, well=wellbeing(visit, repos)
    )


def dry_run(visit: Visit) -> Response:
    rows = withheld.recent(visit.database, visit.repo, PAGE + 1, query.before())
    return visit.show_list("dry_run", rows, lambda row: row.at)
