"""One function for each page: read the address, ask the database, fill a template."""

import time

from flask import Response, abort

from bot.ci.verdicts import Outcome
from bot.store import experiments, job_runs, pull_states, withheld
from bot.store.reports import confirmations as confirmed
from bot.store.reports import failures as history
from bot.store.reports.releases import release_records
from handlers.web.dashboard import query
from handlers.web.dashboard.boards import Board, boards
from handlers.web.dashboard.chart import chart
from handlers.web.dashboard.job_titles import ROUTINE
from handlers.web.dashboard.visit import PAGE, Visit
from handlers.web.lanes import lanes

_PERIODS = ("7", "30", "90")  # days
_JOB_STATES: dict[str, tuple[job_runs.State, ...]] = {
    "failed": ("failed", "refused", "retrying"),
    "any": (),
}
_LARGEST_ID = 2**63 - 1


def overview(visit: Visit) -> Response:
    database, repo, today = visit.database, visit.repo, int(time.time()) // history.DAY
    period = query.choice("days", _PERIODS) or "30"
    days = range(today + 1 - int(period), today + 1)
    since = days.start * history.DAY
    return visit.show(
        "overview",
        period=period,
        periods=_PERIODS,
        chart=chart(history.jobs_by_day(database, repo, since), days, visit.cause_titles),
        flaky=history.flakiest(database, repo, since, limit=8),
        failures=history.newest(database, repo, history.Filter(), limit=5),
        boards=_boards(visit),
        runs=job_runs.recent(database, [repo], limit=5, routine=ROUTINE),
        lanes=lanes(visit.service),
    )


def failures(visit: Visit) -> Response:
    outcome = query.choice("outcome", list(Outcome))
    only = history.Filter(
        query.text("cause"), Outcome(outcome) if outcome else None, query.text("test")
    )
    rows = history.newest(visit.database, visit.repo, only, PAGE + 1, query.before_failure())
    if only.cause and only.cause not in visit.cause_titles and not rows:
        abort(404, f"There is no cause named `{only.cause}`.")
    return visit.show_list(
        "failures", rows, lambda row: f"{row.record.failed_at}_{row.id}", only=only
    )


def failure(visit: Visit, id: int) -> Response:
    stored = history.get(visit.database, id) if id <= _LARGEST_ID else None
    home = stored and Visit.to(visit.service, stored.repo)
    if not (stored and home):
        abort(404, "There is no such failure. Old ones are pruned.")
    at_commit = history.Filter(sha=stored.record.sha)
    others = history.newest(home.database, home.repo, at_commit, limit=11)
    database = home.database_in_force
    tested = confirmed.of_failure(database, home.repo, stored.record)[:5]
    return home.show(
        "failure",
        failure=stored.record,
        confirmations=[(each, experiments.runs(database, each)) for each in tested],
        others=[other for other in others if other.id != id][:10],
    )


def confirmations(visit: Visit) -> Response:
    rows = confirmed.newest(visit.database_in_force, visit.repo, PAGE + 1, query.before())
    return visit.show_list("confirmations", rows, lambda row: row.created_at)


def confirmation(visit: Visit) -> Response:
    experiment = experiments.get(visit.database_in_force, visit.repo, query.text("id") or "")
    if experiment is None or experiment.kind != "confirm":
        abort(404, "There is no such confirmation. Old ones are pruned.")
    at_head = history.Filter(sha=confirmed.request_of(experiment).head)
    seen = history.newest(visit.database, visit.repo, at_head, limit=1000)
    return visit.show(
        "confirmation",
        experiment=experiment,
        runs=experiments.runs(visit.database_in_force, experiment),
        failures=[each for each in seen if confirmed.tested(experiment, each.record)][:10],
    )


def releases(visit: Visit) -> Response:
    branch = query.text("branch")
    shown = [board for board in _boards(visit) if branch in (None, board.branch)]
    if branch and not shown:
        abort(404, f"Sheriff has picked nothing onto `{branch}`.")
    return visit.show("releases", boards=shown, in_full=bool(branch))


def jobs(visit: Visit) -> Response:
    """Of every repository, as they share the workers."""
    database, repos, before = visit.database, visit.repos, query.before()
    if state := query.choice("state", _JOB_STATES):
        rows = job_runs.recent(database, repos, _JOB_STATES[state], before, PAGE + 1)
    else:
        rows = job_runs.recent(database, repos, before=before, limit=PAGE + 1, routine=ROUTINE)
    return visit.show_list(
        "jobs", rows, lambda row: row.started_at, state=state, lanes=lanes(visit.service)
    )


def dry_run(visit: Visit) -> Response:
    return visit.show("dry_run", writes=withheld.recent(visit.database, visit.repo))


def _boards(visit: Visit) -> list[Board]:
    database, repo = visit.database, visit.repo
    return boards(
        release_records(database, repo), pull_states.by_number(database, repo), visit.policy
    )
