"""The dashboard: read-only pages, made on the server from the database alone."""

import logging
from collections.abc import Callable
from functools import partial

from flask import Blueprint, abort, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException, NotFound

from bot.service import Service
from bot.store.reports import Unreachable
from handlers.web.dashboard import access, query
from handlers.web.dashboard.guesses import Guesses
from handlers.web.dashboard.pages import branches, failures, lookup, sheriff
from handlers.web.dashboard.render import render
from handlers.web.dashboard.visit import Visit

_PAGES: dict[str, Callable[..., Response]] = {
    "/": branches.overview,
    "/branch": branches.branch,
    "/breakage": branches.breakage,
    "/releases": branches.releases,
    "/failures": failures.failures,
    "/failures/<int:id>": failures.failure,
    "/confirmations": failures.confirmations,
    "/confirmation": failures.confirmation,  # its id may hold anything, so it is a parameter
    "/search": lookup.search,
    "/pull/<int:id>": lookup.pull,
    "/commit": lookup.commit,
    "/test": lookup.test,
    "/jobs": sheriff.jobs,
    "/dry-run": sheriff.dry_run,
}

log = logging.getLogger(__name__)


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("dashboard", __name__)
    routes.before_request(partial(access.refusal, service, Guesses()))
    for kind in (HTTPException, NotFound):
        routes.register_error_handler(kind, partial(_explain, service))
    routes.register_error_handler(Unreachable, _apologise)
    routes.app_errorhandler(NotFound)(partial(_explain, None))  # an address with no blueprint
    for path, page in _PAGES.items():
        routes.add_url_rule(path, page.__name__, partial(_serve, service, page))
    return routes


def _serve(service: Service, page: Callable[..., Response], **path: object) -> Response:
    repo = query.text("repo")
    if visit := Visit.to(service, repo):
        return page(visit, **path)
    if repo:
        abort(404, f"config.yaml does not list `{repo}`.")
    return render("welcome" if service.environment.has_credentials else "set_up")


def _explain(service: Service | None, error: HTTPException) -> Response:
    """Its way back keeps the repository. Without `service`, it doesn't tell if that is listed."""
    repo = request.args.get("repo") or None
    if service and not Visit.to(service, repo):
        repo = None
    is_unknown = error.description == NotFound.description
    reason = "Sheriff has no page at this address." if is_unknown else error.description
    return render("error", error.code or 500, title=error.name, reason=reason, repo=repo)


def _apologise(error: Unreachable) -> Response:
    log.error("The dashboard can't read the database", exc_info=error)
    reason = "Sheriff can't read its database just now. Its log says why."
    return render("error", 503, title="No database", reason=reason)
