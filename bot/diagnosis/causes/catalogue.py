"""The causes, as their data files describe them."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

RULES = Path(__file__).with_name("rules")

# When one line fits several causes, the earlier wins.
_PRECEDENCE = (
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
    """A kind of failure, and how to know it. docs/causes.md describes each field."""

    id: str
    title: str
    infrastructure: bool  # the machine's or the network's fault, which excuses the change
    advice: str = field(repr=False)
    signs: str = field(repr=False)
    hints: str = field(default="", repr=False)
    unless: str = field(default="", repr=False)
    yields_to: tuple[str, ...] = field(default=(), repr=False)
    details: tuple[Detail, ...] = field(default=(), repr=False)


def built_in_causes() -> tuple[Cause, ...]:
    """Every built-in cause, in order of precedence."""
    return tuple(map(_load, _PRECEDENCE))


def cause_named(id: str | None) -> Cause | None:
    """The built-in cause with this id, if there is one."""
    return _load(id) if id in _PRECEDENCE else None


@cache
def _load(id: str) -> Cause:
    rule = tomllib.loads((RULES / f"{id}.toml").read_text(encoding="utf-8"))
    return Cause(
        id=id,
        title=rule["title"],
        infrastructure=rule.get("infrastructure", False),
        advice=rule["advice"],
        signs=any_line_of(rule["signs"]),
        hints=any_line_of(rule.get("hints", "")),
        unless=any_line_of(rule.get("unless", "")),
        yields_to=tuple(rule.get("yields_to", ())),
        details=tuple(Detail(d["pattern"], d["advice"]) for d in rule.get("details", ())),
    )


def pattern_lines(block: str) -> list[str]:
    """The patterns in a block of a data file: one a line, between comments."""
    return [line for line in block.splitlines() if line and not line.startswith("# ")]


def any_line_of(block: str) -> str:
    return "|".join(f"(?:{line})" for line in pattern_lines(block))
