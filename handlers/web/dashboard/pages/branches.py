"""The overview, and the pages of watched branches and of releases."""

import time
from dataclasses import replace

from flask import Response, abort

from bot.store import breakages, job_runs
from bot.store.reports import failures as history
from bot.store.reports import trends
from handlers.web.dashboard import query
from handlers.web.dashboard.boards import boards_of
from handlers.web.dashboard.branch_results import BranchResults
from handlers.web.dashboard.branch_states import COMMITS, states_of, watched
from handlers.web.dashboard.breakages import views_of, with_pulls
from handlers.web.dashboard.chart import chart
from handlers.web.dashboard.grid import MOST_COLUMNS, Grid, grid
from handlers.web.dashboard.grid_cells import row_writer
from handlers.web.dashboard.health import wellbeing
from handlers.web.dashboard.job_titles import ROUTINE
from handlers.web.dashboard.knowledge import with_knowledge
from handlers.web.dashboard.visit import Visit

_PERIODS = tuple(map(str, trends.PERIODS))
_ROWS_IN_BRIEF, _ROWS = 10, 20  # of the grid


def overview(visit: Visit) -> Response:
    database, repo, now = visit.database, visit.repo, time.time()
    period = query.choice("days", _PERIODS) or "30"
    totals = trends.totals(visit.database_in_force, repo, int(period), now)
    states = states_of(visit, watched(visit), most=3)
    return visit.show(
        "overview",
        states=states,
        grid=_named(visit, grid(states[0].results, _ROWS_IN_BRIEF)) if states else None,
        row_writer=row_writer,
        period=period,
        periods=_PERIODS,
        chart=chart(totals.jobs, trends.days_of(int(period), now), visit.cause_titles),
        flaky=totals.flakiest(8),
        failures=with_knowledge(visit, history.newest(database, repo, history.Filter(), limit=5)),
        boards=boards_of(visit),
        runs=job_runs.recent(database, [repo], limit=5, routine=ROUTINE),
        well=wellbeing(visit, [repo]),
    )


def branch(visit: Visit) -> Response:
    """With no name, trunk's."""
    name, branches = query.text("name"), watched(visit)
    chosen = [each for each in branches if each.name == name or (each.is_trunk and not name)]
    if not chosen:
        abort(404, f"Sheriff does not watch {f'`{name}`' if name else 'trunk'}.")
    (state,), shas = states_of(visit, chosen, most=30), [each.sha for each in chosen[0].commits]
    start, workflow, skip = query.text("from"), query.number("workflow"), query.number("skip") or 0
    if start and start not in shas:
        abort(404, "That commit is no longer among the branch's latest.")
    results, at = state.results, shas.index(start) if start else 0
    if at:
        commits = state.branch.commits[at : at + COMMITS]
        results = BranchResults(visit.database, visit.repo, state.branch.name, commits)
    shown = _named(visit, grid(results, _ROWS, workflow, skip))
    only = history.Filter(branch=state.branch.name)
    rows = history.newest(visit.database, visit.repo, only, limit=10) if only.branch else []
    return visit.show(
        "branch",
        state=state,
        branches=branches,
        grid=shown,
        row_writer=row_writer,
        place={"name": name, "from": start, "workflow": workflow},
        older=shas[at + _ROWS] if len(shown.rows) == _ROWS and shas[at + _ROWS :] else None,
        skip=skip,
        step=MOST_COLUMNS,
        failures=with_knowledge(visit, rows),
    )


def breakage(visit: Visit) -> Response:
    found = breakages.get(visit.database_in_force, visit.repo, query.text("id") or "")
    if found is None:
        abort(404, "There is no such breakage. Old ones are pruned.")
    return visit.show("breakage", view=views_of(visit, [found])[0])


def releases(visit: Visit) -> Response:
    name = query.text("branch")
    shown = [board for board in boards_of(visit) if name in (None, board.branch)]
    if name and not shown:
        abort(404, f"Sheriff has picked nothing onto `{name}`, or it has been deleted.")
    return visit.show("releases", boards=shown, in_full=bool(name))


def _named(visit: Visit, of: Grid) -> Grid:
    commits = with_pulls(visit, [commit for commit, _ in of.rows])
    return replace(of, rows=[(e, cells) for e, (_, cells) in zip(commits, of.rows, strict=True)])
