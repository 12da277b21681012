"""Who may read the dashboard."""

import hashlib
import hmac
import unicodedata

from flask import Response, request

from bot.service import Service
from handlers.web.dashboard.render import render


def refusal(service: Service) -> Response | None:
    """The answer for whoever may not. It says nothing of this installation."""
    password = service.environment.dashboard_password
    if not password:
        return None if service.config.dashboard.public else render("closed", 403)
    given = request.authorization
    if given and given.type == "basic" and _same(given.password or "", password):
        return None
    challenge = render(
        "error", 401, title="Password needed", reason="Give the password, with any user name."
    )
    challenge.headers["WWW-Authenticate"] = 'Basic realm="Sheriff", charset="UTF-8"'
    return challenge


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(_digest(one), _digest(other))


def _digest(password: str) -> bytes:
    """Digests are all of one length. Keyboards differ in how they compose an accent."""
    composed = unicodedata.normalize("NFC", password)
    return hashlib.sha256(composed.encode(errors="surrogateescape")).digest()
