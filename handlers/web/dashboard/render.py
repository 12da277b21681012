"""Fills the templates, and says what a browser may do with the result: nothing."""

import base64
import hashlib
import time
from importlib.resources import files

from flask import Response, url_for
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bot.jobs.job import HANDED_ON
from bot.store.stand_ins import FIRST_NUMBER
from bot.words import counted
from handlers.web.dashboard import text
from handlers.web.dashboard.job_titles import job_title
from handlers.web.dashboard.markdown import rendered

# In each page, so that there is no route to leave unguarded, and the closed page has it too.
_STYLE = files("handlers.web.dashboard").joinpath("style.css").read_text(encoding="utf-8")
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; "
    "img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

_templates = Environment(
    loader=PackageLoader("handlers.web.dashboard"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=text.clean,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "HANDED_ON": HANDED_ON,
    "FIRST_STAND_IN": FIRST_NUMBER,
    "now": time.time,
    "style": Markup(_STYLE),
    "url_for": url_for,
}
_templates.filters |= {
    "ago": text.ago,
    "clock": text.clock,
    "counted": counted,
    "day": text.day,
    "duration": text.duration,
    "job_title": job_title,
    "log_lines": text.log_lines,
    "keeping_end": text.keeping_end,
    "markdown": rendered,
    "prose": text.prose,
    "test_parts": text.test_parts,
    "thousands": "{:,}".format,
    "utc": text.utc,
    "web_address": text.web_address,
    "wrappable": text.wrappable,
}


def render(template: str, status: int = 200, /, **facts: object) -> Response:
    page = _templates.get_template(f"{template}.html").render(facts)
    return Response(page, status, _HEADERS, mimetype="text/html")
