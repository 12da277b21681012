"""The dashboard: read-only pages, made on the server from the database alone."""

import logging
from collections.abc import Callable
from functools import partial

from flask import Blueprint, Response, abort
from werkzeug.exceptions import HTTPException

from bot.service import Service
from bot.store.reports import Unreachable
from handlers.web.dashboard import access, pages, query
from handlers.web.dashboard.guesses import Guesses
from handlers.web.dashboard.render import render
from handlers.web.dashboard.visit import Visit

_PAGES: dict[str, Callable[..., Response]] = {
    "/": pages.overview,
    "/failures": pages.failures,
    "/failures/<int:id>": pages.failure,
    "/confirmations": pages.confirmations,
    "/confirmation": pages.confirmation,  # its id may hold anything, so it is a parameter
    "/releases": pages.releases,
    "/jobs": pages.jobs,
    "/dry-run": pages.dry_run,
}

log = logging.getLogger(__name__)


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("dashboard", __name__)
    routes.before_request(partial(access.refusal, service, Guesses()))
    routes.register_error_handler(HTTPException, _explain)
    routes.register_error_handler(Unreachable, _apologise)
    for path, page in _PAGES.items():
        routes.add_url_rule(path, page.__name__, partial(_serve, service, page))
    return routes


def _serve(service: Service, page: Callable[..., Response], **path: object) -> Response:
    repo = query.text("repo")
    if visit := Visit.to(service, repo):
        return page(visit, **path)
    if repo:
        abort(404, f"config.yaml does not list `{repo}`.")
    return render("welcome")


def _explain(error: HTTPException) -> Response:
    return render("error", error.code or 500, title=error.name, reason=error.description)


def _apologise(error: Unreachable) -> Response:
    log.error("The dashboard can't read the database", exc_info=error)
    reason = "Sheriff can't read its database just now. Its log says why."
    return render("error", 503, title="No database", reason=reason)
