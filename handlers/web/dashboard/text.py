"""Stored values as a page shows them. Other people's text stays text."""

import re
import time
from datetime import UTC, datetime

from markupsafe import Markup

_KEPT_END = 22  # characters
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Controls, what reorders text, and the halves of characters that JSON lets through.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(value: object) -> str:
    """Whatever a template prints comes through here, and is then escaped."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, int | float):  # a chart has thousands
        return str(value)
    return _UNPRINTABLE.sub("", _COLOURS.sub("", str(value)))


def prose(sentence: str) -> Markup:
    """One of Sheriff's own, whose `code spans` hold."""
    parts = re.split("`([^`]+)`", clean(sentence))
    code = Markup("<code>{}</code>").format
    return Markup().join(code(part) if index % 2 else part for index, part in enumerate(parts))


def test_parts(name: str) -> tuple[str, str]:
    """Its file and class, and its own name. Parameters may hold a `::` of their own."""
    path, bracket, parameters = clean(name).partition("[")
    place, separator, own = path.rpartition("::")
    return place + separator, own + bracket + parameters


def wrappable(name: str) -> Markup:
    """A long name may break after a separator."""
    return Markup("<wbr>").join(re.split(r"(?<=::)|(?<=[/_])", clean(name)))


def keeping_end(name: str) -> Markup:
    """On one line, which loses its middle if need be: a test's device and dtype come last."""
    name = clean(name)
    return Markup('<span class="ends" title="{}"><span>{}</span><span>{}</span></span>').format(
        name, name[:-_KEPT_END], name[-_KEPT_END:]
    )


def without_middle(name: str, longest: int) -> str:
    start = longest // 2
    return name if len(name) <= longest else f"{name[:start]}…{name[start + 1 - longest :]}"


def log_lines(excerpt: str, headline: str) -> list[tuple[str, bool]]:
    """Each line, and whether it is the headline. A secret may span lines, so it goes first."""
    lines, wanted = clean(excerpt or headline).split("\n"), clean(headline).strip()
    exact = [at for at, line in enumerate(lines) if line.strip() == wanted]
    within = [at for at, line in enumerate(lines) if wanted in line]
    marked = (exact or within)[:1] if wanted else []
    return [(line, at in marked) for at, line in enumerate(lines)]


def web_address(url: str) -> str:
    return url if url.startswith(("https://", "http://")) else ""


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def utc(moment: float) -> str:
    when = datetime.fromtimestamp(moment, UTC)
    return f"{when.day} {when:%b %Y, %H:%M:%S} UTC"


def clock(moment: float) -> str:
    when = datetime.fromtimestamp(moment, UTC)
    return f"{when.day} {when:%b, %H:%M} UTC"


def day(number: int) -> str:
    """From its number since 1970."""
    when = datetime.fromtimestamp(number * 86_400, UTC)
    return f"{when.day} {when:%b}"


def ago(moment: float) -> Markup:
    seconds = time.time() - moment
    units = (("d", 86_400), ("h", 3600), ("min", 60))
    words = (f"{seconds // size:.0f} {unit} ago" for unit, size in units if seconds >= size)
    when = datetime.fromtimestamp(moment, UTC)
    element = Markup('<time datetime="{0:%Y-%m-%dT%H:%M:%SZ}" title="{1}">{2}</time>')
    return element.format(when, utc(moment), next(words, "just now"))
