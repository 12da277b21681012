"""Reads the address's parameters. One that makes no sense is a 400 that says what would."""

import re
from collections.abc import Collection

from flask import abort, request

_LONGEST = 4000  # as a stored test's name may be
_TIME = r"[0-9]{1,11}(?:\.[0-9]{1,20})?"


def text(name: str) -> str | None:
    """None if it is absent, or blank as a form leaves it."""
    value = request.args.get(name, "")
    if "\0" in value or len(value) > _LONGEST:
        abort(400, f"`{name}` must be text of at most {_LONGEST:,} characters.")
    return value or None


def choice(name: str, choices: Collection[str]) -> str | None:
    value = text(name)
    if value and value not in choices:
        abort(400, f"`{name}` must be one of {', '.join(f'`{each}`' for each in choices)}.")
    return value


def number(name: str) -> int | None:
    value = text(name)
    if value and not re.fullmatch("[0-9]{1,18}", value):
        abort(400, f"`{name}` must be a number.")
    return int(value) if value else None


def before() -> float | None:
    found = _cursor(f"({_TIME})")
    return float(found[1]) if found else None


def before_failure() -> tuple[float, int] | None:
    found = _cursor(f"({_TIME})_([0-9]{{1,18}})")
    return (float(found[1]), int(found[2])) if found else None


def _cursor(shape: str) -> re.Match[str] | None:
    value = text("before")
    found = re.fullmatch(shape, value or "")
    if value and not found:
        abort(400, "`before` marks no place in this list. Follow the link to older entries.")
    return found
