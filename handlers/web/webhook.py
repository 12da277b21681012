"""POST /webhook: check the signature, store the jobs, answer."""

import hmac
import logging
import re

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from bot.operations import server_log
from bot.service import Service
from handlers.events.router import jobs_for, what_is_wrong

log = logging.getLogger(__name__)


def blueprint(service: Service) -> Blueprint:
    routes = Blueprint("webhook", __name__)

    @routes.post("/webhook")
    def receive() -> ResponseReturnValue:
        delivery = request.headers.get("X-GitHub-Delivery", "")
        event = request.headers.get("X-GitHub-Event", "")
        with server_log.about(delivery=delivery[:100], event=event[:100]):
            refusal = _unless_signed(service.environment.webhook_secret)
            return refusal or _store(service, event, delivery)

    return routes


def _unless_signed(secret: str | None) -> ResponseReturnValue | None:
    if not secret:
        return _refusal(503, "Sheriff takes no webhook until GITHUB_WEBHOOK_SECRET is set.")
    if not _signed_with(secret):
        return _refusal(401, "Bad or missing signature. Give GitHub and Sheriff one secret.")
    return None


def _signed_with(secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), request.get_data(), "sha256").hexdigest()
    given = request.headers.get("X-Hub-Signature-256", "")
    return hmac.compare_digest(expected.encode(), given.encode())


def _store(service: Service, event: str, delivery: str) -> ResponseReturnValue:
    try:
        with service.database.on_one_connection():
            jobs = jobs_for(event, request.get_data(), service)
            if jobs and not re.fullmatch(r"[\w.:-]{1,100}", delivery):
                return _refusal(400, "The header X-GitHub-Delivery must hold the delivery's id.")
            service.accept(delivery, jobs)
    except ValidationError as error:
        return _refusal(400, _what_is_wrong(error))
    except Exception:
        log.exception("The delivery could not be stored")
        return _refusal(503, "The delivery could not be stored. Redeliver it later.")
    if jobs:
        log.info("Stored: %s", ", ".join(job.name for job in jobs))
    return {"jobs": len(jobs)}, 202


def _what_is_wrong(error: ValidationError) -> str:
    if not error.errors()[0]["loc"]:
        return "The body is not a JSON object. Set the webhook's content type to application/json."
    return what_is_wrong(error)


def _refusal(status: int, reason: str) -> ResponseReturnValue:
    log.warning("Refused a webhook: %s", reason)
    return {"error": reason}, status
