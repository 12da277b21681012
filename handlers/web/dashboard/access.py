"""Who may read the dashboard."""

import hashlib
import hmac
import unicodedata

from flask import Response, after_this_request, request

from bot.service import Service
from handlers.web.dashboard.guesses import Guesses, client_of
from handlers.web.dashboard.render import render

_COOKIE = "sheriff-browser"
_COOKIE_SECONDS = 90 * 86_400


def refusal(service: Service, guesses: Guesses) -> Response | None:
    """The answer for whoever may not. It says nothing of this installation."""
    password, given = service.environment.dashboard_password, request.authorization
    if not password:
        closed = "closed" if service.environment.has_credentials else "set_up"
        return None if service.config.dashboard.public else render(closed, 403)
    if not (given and given.type == "basic"):
        return _challenge("Password needed", "Give the password, with any user name.")
    is_right = _same(given.password or "", password)
    # A browser that has signed in before need not queue behind a guesser at its address.
    mark = _mark(password, service.environment.webhook_secret)
    if is_right and mark and _same(request.cookies.get(_COOKIE, ""), mark):
        return None
    if not guesses.is_repeat(client := client_of(request), given.password or ""):
        with guesses.turn(client) as may_try:
            if not may_try:
                return _too_many()
        if is_right:
            after_this_request(lambda page: _with_mark(page, mark))
            return None
        guesses.note_wrong(client, given.password or "")
    if guesses.is_slowed(client):
        return _too_many()
    reason = "That password is wrong. Give the right one, with any user name."
    return _challenge("Wrong password", reason)


def _challenge(title: str, reason: str) -> Response:
    page = render("error", 401, title=title, reason=reason)
    page.headers["WWW-Authenticate"] = 'Basic realm="Sheriff", charset="UTF-8"'
    return page


def _too_many() -> Response:
    reason = (
        "Your address has sent many wrong passwords, so each try now waits its turn. "
        "The right one still works: give it in a new private window."
    )
    page = render("error", 429, title="Too many guesses", reason=reason)
    page.headers["Retry-After"] = "1"
    return page


def _mark(password: str, secret: str | None) -> str | None:
    """Without the server's secret, this would be a second way to test a guess."""
    return (
        secret and hmac.new(secret.encode(), b"browser" + _digest(password), "sha256").hexdigest()
    )


def _with_mark(page: Response, mark: str | None) -> Response:
    if mark:
        page.set_cookie(_COOKIE, mark, _COOKIE_SECONDS, httponly=True, samesite="Lax")
    return page


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(_digest(one), _digest(other))


def _digest(password: str) -> bytes:
    """Digests are all of one length. Keyboards differ in how they compose an accent."""
    composed = unicodedata.normalize("NFC", password)
    return hashlib.sha256(composed.encode(errors="surrogateescape")).digest()
