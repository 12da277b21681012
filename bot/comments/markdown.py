"""Other people's text in our Markdown: it stays text.

It mentions nobody, closes no issue, breaks no fence, and commands no other bot.
"""

import re
from urllib.parse import quote

_INERT = "\N{WORD JOINER}"  # invisible, and enough to break a pattern
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# An underscore inside a word is no emphasis, and a list or heading needs the start of a line.
_SYNTAX = re.compile(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
_ACTIVE = re.compile(r"@(?=\S)|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)
_BOT_COMMAND = re.compile(r"^([ \t]*)(?=@|!|/[\w-]+(?:\s|$))", re.MULTILINE)
# A hunk's header and a decorator start with @ too, but address nobody.
_IS_CODE = re.compile(r"@@ -\d|\s*@[\w.]+(?:\(|\s*(?:#.*)?$)")
_LONGEST_SOURCE = 40_000
_LONGEST_LINE = 500
_LONGEST_BLOCK = 6000


class Markdown(str):
    """Text that is safe as it stands."""


def text(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    return Markdown(_defused(_escaped(_one_line(value))))


def code(value: object) -> Markdown:
    content = _one_line(value) or " "
    ticks = _fence(content, shortest=1)
    padding = " " if "`" in content else ""
    return Markdown(f"{ticks}{padding}{content}{padding}{ticks}")


def cell(value: object) -> Markdown:
    """Code in a table, where a bar ends the cell even between backticks."""
    return Markdown(code(value).replace("|", "\\|"))


def prose(value: object) -> Markdown:
    """A sentence of ours that may quote a user: its `code spans` hold, and nothing else."""
    parts = re.split("`([^`]+)`", _one_line(value, _LONGEST_BLOCK))
    pieces = (code(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))
    return Markdown(_defused("".join(pieces)))


def block(value: object, language: str = "") -> Markdown:
    """A fenced block, from a string or from lines. It must start a line of the template."""
    whole = "\n".join(value) if isinstance(value, list | tuple) else str(value)
    widest = _LONGEST_BLOCK if language else _LONGEST_LINE  # a cut command would not run
    lines = (_shortened(line, widest) for line in _clean(whole).split("\n"))
    content = _defused(_shortened("\n".join(lines), _LONGEST_BLOCK))
    fence = _fence(content, shortest=3)
    return Markdown(f"{fence}{language}\n{content}\n{fence}")


def source(value: object, language: str) -> Markdown:
    """A fenced block of code that someone will apply, changed only where it could do harm."""
    lines = value if isinstance(value, list | tuple) else [value]
    content = "".join(f"{_as_source(str(line))}\n" for line in lines)
    fence = _fence(content, shortest=3)
    return Markdown(f"{fence}{language}\n{content}{fence}")


def is_verbatim(content: str) -> bool:
    """Whether `source` shows it exactly."""
    return _as_source(content) == content


def url(value: object) -> Markdown:
    """An address that GitHub gave or that we built, bare or as a link's target."""
    return Markdown(quote(str(value), safe="/:?#=&%+,;"))


def link(label: object, address: object) -> Markdown:
    return Markdown(f"[{text(label)}]({url(address)})")


def _as_source(content: str) -> str:
    lines = _shortened(_clean(content), _LONGEST_SOURCE).split("\n")
    return "\n".join(line if _IS_CODE.match(line) else _defused(line) for line in lines)


def _clean(value: object) -> str:
    visible = _CONTROLS.sub("", str(value)).encode(errors="replace").decode()
    return visible.replace("<!--", f"<!{_INERT}--")  # other bots' hidden markers


def _one_line(value: object, longest: int = _LONGEST_LINE) -> str:
    return _shortened(" ".join(_clean(value).split()), longest)


def _shortened(content: str, longest: int) -> str:
    return content if len(content) <= longest else f"{content[:longest]}…"


def _escaped(content: str) -> str:
    return _ACTIVE.sub(rf"\g<0>{_INERT}", _SYNTAX.sub(r"\\\g<0>", content))


def _defused(content: str) -> str:
    return _BOT_COMMAND.sub(rf"\1{_INERT}", content)


def _fence(content: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", content))])
