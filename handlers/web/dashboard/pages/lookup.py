"""The search, and the pages of a pull request, a commit and a test."""

import re
import time
from collections import defaultdict
from collections.abc import Collection

from flask import abort, redirect
from werkzeug import Response

from bot.history.summary import LARGEST_NUMBER
from bot.store import breakages, job_runs, pull_summaries
from bot.store.experiments import Experiment
from bot.store.reports import ci, confirmations, trends
from bot.store.reports import failures as history
from handlers.web.dashboard import query
from handlers.web.dashboard.boards import boards_of
from handlers.web.dashboard.breakages import BreakageView, reverter_of, views_of, with_pulls
from handlers.web.dashboard.hardware import by_hardware
from handlers.web.dashboard.job_titles import ROUTINE
from handlers.web.dashboard.knowledge import with_knowledge
from handlers.web.dashboard.search import commits_starting, find, page_meant_by
from handlers.web.dashboard.visit import Visit

_ROWS = 20  # of each list on a page that has several
_MOST_COUNTED = 500  # of a test's failures
_DAYS = 30


def search(visit: Visit) -> Response:
    text, branch = (query.text("q") or "").strip(), query.text("branch")
    if address := page_meant_by(visit, text):
        return redirect(address)
    found = find(visit, text, branch, query.number("before"))
    known = with_knowledge(visit, found.failures)
    return visit.show_list("search", known, lambda e: e.id, found=found, q=text, branch=branch)


def pull(visit: Visit, id: int) -> Response:
    if not 0 < id <= LARGEST_NUMBER:
        abort(404, "No pull request has that number.")
    database, repo = visit.database, visit.repo
    summary = pull_summaries.by_number(database, repo, [id]).get(id)
    rows = history.newest(database, repo, history.Filter(pull=id), _ROWS + 1)
    by_commit = defaultdict(list)
    for each in with_knowledge(visit, rows[:_ROWS]):
        if each.record.pull == id:
            by_commit[each.record.sha].append(each)
    landed = {
        sha
        for sha, each in visit.commits.items()
        if (summary.landed_as(each) if summary else each.pull == id)
    }
    landed |= {sha for sha, known in by_commit.items() if known[0].record.on_branch}
    landed |= {summary.merged_as} if summary and summary.merged_as else set()
    lines = (
        e.commits for e in visit.branches if e.is_trunk or (summary and e.name == summary.base)
    )
    line = [commit for each in lines for commit in each]
    return visit.show(
        "pull",
        number=id,
        pull=summary,
        reverts=pull_summaries.reverting(database, repo, [id]),
        reverter=reverter_of(line, [each.sha for each in line if each.sha in landed][:1]),
        landed=[each for sha, each in visit.commits.items() if sha in landed],
        breakages=_suspected_in(visit, id, landed),
        by_commit=by_commit,
        has_more=bool(rows[_ROWS:]),
        experiments=_experiments(
            visit, {*by_commit, *landed, *([summary.head] if summary else [])}
        ),
        picks=[
            (e.branch, item)
            for e in boards_of(visit)
            for item in e.items
            if id in (item.pull, item.source)
        ],
        runs=job_runs.recent(database, [repo], limit=_ROWS // 2, routine=ROUTINE, number=id),
    )


def commit(visit: Visit) -> Response:
    database, repo, sha = visit.database, visit.repo, (query.text("sha") or "").lower()
    if len(known := commits_starting(visit, sha)) == 1:
        sha = known[0]
    if not re.fullmatch("[0-9a-f]{40}", sha):
        abort(404, "Sheriff knows of no one commit with that id.")
    rows = history.newest(database, repo, history.Filter(sha=sha), _ROWS + 1)
    summary = with_pulls(visit, [visit.commits[sha]])[0] if sha in visit.commits else None
    runs = ci.runs_at(database, repo, [sha])
    at_commit = breakages.at_commits(visit.database_in_force, repo, [sha])
    at_head = next((each.number for each in pull_summaries.at_head(database, repo, sha, 1)), None)
    return visit.show(
        "commit",
        sha=sha,
        summary=summary,
        number=summary.pull if summary else next((e.record.pull for e in rows), None) or at_head,
        breakages=views_of(visit, at_commit.get(sha, [])),
        ci_runs=sorted(runs, key=lambda run: (run.result != "failed", run.workflow)),
        failed_jobs=[e for e in ci.failed_jobs(database, repo, [sha]) if e.result == "failed"],
        failures=with_knowledge(visit, rows[:_ROWS]),
        has_more=bool(rows[_ROWS:]),
        experiments=_experiments(visit, [sha]),
    )


def test(visit: Visit) -> Response:
    database, repo = visit.database, visit.repo
    only = history.Filter(test=query.text("name"), branch=query.text("branch"))
    if not only.test:
        abort(404, "No test is named. Search for a part of its name.")
    seen = history.occurrences(database, repo, only, _MOST_COUNTED)
    known = with_knowledge(visit, history.newest(database, repo, only, _ROWS))
    days = trends.days_of(_DAYS, time.time())
    is_cut = len(seen) == _MOST_COUNTED
    if is_cut:  # the oldest of its days may be counted only in part
        first_whole = int(seen[-1].failed_at) // history.DAY + 1
        days = range(max(first_whole, days.start), days.stop) or days[-1:]
    current = {e.id: e for each in known if (e := each.breakage) and visit.is_current(e)}
    return visit.show(
        "test",
        only=only,
        hardware=by_hardware(seen, days),
        days=days,
        seen=seen,
        is_cut=is_cut,
        breakages=views_of(visit, list(current.values())),
        failures=known,
    )


def _suspected_in(visit: Visit, pull: int, shas: Collection[str]) -> list[BreakageView]:
    """After a rebase, `shas` has only the last of its commits, and the culprit may be another."""
    found = breakages.at_commits(visit.database_in_force, visit.repo, shas).values()
    views = views_of(visit, list({e.id: e for at_commit in found for e in at_commit}.values()))
    named = (e for e in views if any(one.sha in shas or one.pull == pull for one in e.suspects))
    return sorted(named, key=lambda each: not each.is_current)


def _experiments(visit: Visit, shas: Collection[str]) -> list[Experiment]:
    found = confirmations.at_commits(visit.database_in_force, visit.repo, shas).values()
    unique = {each.id: each for at_commit in found for each in at_commit}
    return sorted(unique.values(), key=lambda each: -each.created_at)[:_ROWS]
