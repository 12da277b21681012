"""RE2 patterns, which take linear time whoever wrote them and whatever the log holds."""

from functools import cache
from typing import Any

import re2


class BadPattern(ValueError):
    """RE2 refuses a pattern. The message says why."""


def found(pattern: str, text: str) -> bool:
    return _compiled(pattern, capturing=False).search(text.encode(errors="replace")) is not None


def captures(pattern: str, text: str) -> dict[str, str] | None:
    """The named groups that took part in the first match, or None if nothing matches."""
    match = _compiled(pattern).search(text.encode(errors="replace"))
    if match is None:
        return None
    return {
        name.decode(): value.decode(errors="replace")
        for name, value in match.groupdict().items()
        if value is not None
    }


def without_lines(pattern: str, text: str) -> str:
    """The text, with the lines that match left empty."""
    lines = _compiled(f"^.*(?:{pattern}).*$", capturing=False)
    remains: bytes = lines.sub(b"", text.encode(errors="replace"))
    return remains.decode()


def without_groups(pattern: str, text: str) -> str:
    """The text, less whatever the pattern's groups capture. One group takes part in each match."""
    remains, kept, end = text.encode(errors="replace"), [], 0
    for match in _compiled(pattern).finditer(remains):
        kept.append(remains[end : match.start(match.lastindex)])
        end = match.end(match.lastindex)
    return b"".join([*kept, remains[end:]]).decode(errors="replace")


def group_names(pattern: str) -> list[str]:
    return [name.decode() for name in _compiled(pattern).groupindex]


@cache
def _compiled(pattern: str, *, capturing: bool = True) -> Any:
    """`^` and `$` hold at every line, and no match leaves its line."""
    options = re2.Options()
    options.log_errors = False
    options.never_nl = True
    options.never_capture = not capturing
    try:
        # Over bytes, as the binding is slow to turn byte offsets back into characters.
        return re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error as error:
        raise BadPattern(error.args[0].decode(errors="replace").replace("(?m)", "")) from None
