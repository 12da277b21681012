"""The causes, as their data files describe them."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

_TERM = re.compile(r"\{([a-z]+)\}")

# When one line fits several causes, the earlier wins.
PRECEDENCE = (
    "unexpected-success",
    "test-name-collision",
    "memory-leak",
    "unsupported-hardware",
    "device-memory-fault",
    "device-out-of-memory",
    "host-out-of-memory",
    "driver-or-runner",
    "collective-failure",
    "network",
    "snapshot-mismatch",
    "dependency",
    "import-error",
    "device-mismatch",
    "unsupported-dtype",
    "missing-backend-op",
    "kernel-compile-error",
    "lint",
    "build-error",
    "wrong-result",
    "numeric-tolerance",
    "timeout",
    "crash",
    "assertion",
)


@dataclass(frozen=True)
class Detail:
    """Advice for when the log shows `pattern`, whose named groups fill the `$names` in it."""

    pattern: str
    advice: str


@dataclass(frozen=True)
class Cause:
    """A kind of failure, and the patterns that tell it. An empty pattern matches nothing."""

    id: str
    title: str
    infrastructure: bool  # the machine's or the network's fault, which excuses the change
    advice: str = field(repr=False)
    signs: str = field(repr=False)  # lines that state this cause
    arguable: str = field(default="", repr=False)  # signs that the change may have brought about
    proof: str = field(default="", repr=False)  # if given, an excuse needs such a line too
    hints: str = field(default="", repr=False)  # lines that count only when no cause has a sign
    unless: str = field(default="", repr=False)  # lines that count for nothing
    yields_to: tuple[str, ...] = field(default=(), repr=False)  # causes that this one can mask
    details: tuple[Detail, ...] = field(default=(), repr=False)


def built_in_causes() -> tuple[Cause, ...]:
    """Every built-in cause, in order of precedence."""
    return tuple(map(load, PRECEDENCE))


def cause_named(id: str | None) -> Cause | None:
    """The built-in cause with this id, if there is one."""
    return load(id) if id in PRECEDENCE else None


@cache
def load(id: str) -> Cause:
    rule = data_file(f"rules/{id}")
    signs, arguable = rule["signs"], rule.get("arguable", "")
    return Cause(
        id=id,
        title=rule["title"],
        infrastructure=rule.get("infrastructure", False),
        advice=rule["advice"],
        signs=any_pattern_in(signs + arguable),
        arguable=any_pattern_in(arguable),
        proof=any_pattern_in(rule.get("proof", "")),
        hints=any_pattern_in(rule.get("hints", "")),
        unless=any_pattern_in(rule.get("unless", "")),
        yields_to=tuple(rule.get("yields_to", ())),
        details=tuple(
            Detail(any_pattern_in(detail["pattern"]), detail["advice"])
            for detail in rule.get("details", ())
        ),
    )


@cache
def data_file(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text(encoding="utf-8"))


def patterns_in(block: str) -> list[str]:
    """A block has one pattern a line, between comments. They ignore case, and may use terms."""
    terms = data_file("common")["terms"]
    block = _TERM.sub(lambda term: f"(?:{terms[term[1]]})", block)
    return [f"(?i:{line})" for line in block.split("\n") if line and not line.startswith("# ")]


@cache
def any_pattern_in(block: str) -> str:
    return "|".join(patterns_in(block))
