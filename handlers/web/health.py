"""GET /healthz."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from bot.operations.health import Health
from bot.service import Service


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("health", __name__)

    @routes.get("/healthz")
    def health() -> ResponseReturnValue:
        found = service.health()
        return _answer(found, found.ok)

    @routes.get("/healthz/web")
    def web_health() -> ResponseReturnValue:
        """For a load balancer, which must keep sending webhooks while no worker runs."""
        found = service.health()
        return _answer(found, found.database)

    return routes


def _answer(health: Health, ok: bool) -> ResponseReturnValue:
    if not health.database:
        return {"database": "unreachable"}, 503
    found = {"database": "ok", "workers": len(health.workers), "unserved": health.unserved}
    found |= {"hung_workers": len(health.hung), "stuck_jobs": health.stuck_jobs}
    return found, 200 if ok else 503
