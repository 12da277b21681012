"""The lists of failures and of test runs, and a page for each."""

from flask import Response, abort

from bot.ci.verdicts import Outcome
from bot.history.summary import LARGEST_NUMBER
from bot.store import experiments
from bot.store.reports import confirmations as confirmed
from bot.store.reports import failures as history
from handlers.web.dashboard import query
from handlers.web.dashboard.breakages import views_of
from handlers.web.dashboard.knowledge import with_knowledge
from handlers.web.dashboard.visit import PAGE, Visit

_LARGEST_ID = 2**63 - 1


def failures(visit: Visit) -> Response:
    outcome = query.choice("outcome", list(Outcome))
    only = history.Filter(
        cause=query.text("cause"),
        outcome=Outcome(outcome) if outcome else None,
        test=query.text("test"),
        sha=query.text("sha"),
        branch=query.text("branch"),
        pull=min(query.number("pull") or 0, LARGEST_NUMBER) or None,
    )
    rows = history.newest(visit.database, visit.repo, only, PAGE + 1, query.before_failure())
    if only.cause and only.cause not in visit.cause_titles and not rows:
        abort(404, f"There is no cause named `{only.cause}`.")
    known = with_knowledge(visit, rows)
    return visit.show_list(
        "failures", known, lambda row: f"{row.record.failed_at}_{row.id}", only=only
    )


def failure(visit: Visit, id: int) -> Response:
    stored = history.get(visit.database, id) if id <= _LARGEST_ID else None
    home = stored and Visit.to(visit.service, stored.repo)
    if not (stored and home):
        abort(404, "There is no such failure. Old ones are pruned.")
    at_commit = history.newest(home.database, home.repo, history.Filter(sha=stored.record.sha), 11)
    known, *others = with_knowledge(home, [stored, *(each for each in at_commit if each.id != id)])
    database = home.database_in_force
    tested = confirmed.of_failure(database, home.repo, stored.record)[:5]
    return home.show(
        "failure",
        known=known,
        breakages=views_of(home, [known.breakage] if known.breakage else []),
        confirmations=[(each, experiments.runs(database, each)) for each in tested],
        others=others[:10],
    )


def confirmations(visit: Visit) -> Response:
    kind = query.choice("kind", ["other"])
    database, before = visit.database_in_force, query.before()
    rows = confirmed.newest(database, visit.repo, PAGE + 1, before, others=bool(kind))
    return visit.show_list("confirmations", rows, lambda row: row.created_at, kind=kind)


def confirmation(visit: Visit) -> Response:
    """Or an experiment of any other kind."""
    experiment = experiments.get(visit.database_in_force, visit.repo, query.text("id") or "")
    if experiment is None:
        abort(404, "There is no such confirmation. Old ones are pruned.")
    runs = experiments.runs(visit.database_in_force, experiment)
    if experiment.kind != "confirm":
        return visit.show("experiment", experiment=experiment, runs=runs)
    at_head = history.Filter(sha=confirmed.request_of(experiment).head)
    seen = history.newest(visit.database, visit.repo, at_head, limit=1000)
    tested = [each for each in seen if confirmed.tested(experiment, each.record)][:10]
    return visit.show(
        "confirmation", experiment=experiment, runs=runs, failures=with_knowledge(visit, tested)
    )
