"""GET /healthz."""

import logging

from flask import Blueprint
from flask.typing import ResponseReturnValue

from bot.service import Service

log = logging.getLogger(__name__)


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("health", __name__)

    @routes.get("/healthz")
    def health() -> ResponseReturnValue:
        try:
            service.queue.check()
        except Exception:
            log.exception("The database does not answer")
            return {"database": "unreachable"}, 503
        return {"database": "ok"}

    return routes
