"""How much one line, from a tool that no reader knows, looks like the reason for a failure.

A line earns weight for a *mark* (its tool labels it an error) and for a *complaint* (it says what
is wrong). Lines that only use such words, or only pass on another's failure, are set aside first.
The wordings are in cues.toml.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import re2

from bot.lazy_pattern import lazy_pattern
from bot.logs.exceptions import is_wrapper
from bot.logs.sighting import Weight

_WIDTH = 400
_ANNOTATION = "##[error]"
_MARKS = {"mark", "exception"}
_SHOUT = lazy_pattern(r"\b(?:ERROR|FATAL|FAILED|FAIL|CRITICAL)\b(?![-=/.]\w)")


def weigh(line: str) -> float:
    """From 0, for a line that reports nothing, to nearly `Weight.FATAL`."""
    cues = _cues_in(line)
    annotated = line.startswith(_ANNOTATION)
    if _is_chatter(cues) and not annotated:
        return 0
    if "relay" in cues or ("fatal" not in cues and _is_summary(cues)):
        return Weight.SUMMARY + (15 if "complaint" in cues and "relay" not in cues else 0)
    weight = _alarm(line, cues, annotated)
    if weight and is_wrapper(line) and "fatal" not in cues:
        return min(weight, Weight.HINT - 5)
    if "heading" in cues:  # the reason follows
        weight = max(weight - 8, 0)
    if "logged" in cues:  # programs log errors and carry on
        weight = max(weight - 5, 0)
    return weight * 0.6 if "softened" in cues and not annotated else weight


def is_summary(line: str) -> bool:
    """Whether a line declares that a command has failed."""
    cues = _cues_in(line)
    return not _is_chatter(cues) and ("relay" in cues or _is_summary(cues))


def is_abort(line: str) -> bool:
    return "abort" in _cues_in(line)


def is_remark(line: str) -> bool:
    """Whether a line says anything of its own, alarming or not."""
    cues = _cues_in(line)
    return not (_is_chatter(cues) or "softened" in cues or is_summary(line))


def _alarm(line: str, cues: set[str], annotated: bool) -> float:
    complaint = 6 if cues & {"complaint", "exception"} else 0
    if "abort" in cues:
        return Weight.ERROR - 3
    if "fatal" in cues:
        return Weight.FATAL - 3
    if annotated:
        return Weight.ERROR + 6 + complaint
    if cues & _MARKS or ("status" in cues and "logged" not in cues):
        return Weight.ERROR + complaint - (12 if "count" in cues else 0)
    if "word" in cues and _SHOUT.search(line, 0, _WIDTH):
        return Weight.ERROR - 8 + complaint
    if complaint:
        return Weight.HINT + (6 if "word" in cues else 0)
    return Weight.HINT - 8 if "word" in cues else 0


def _is_chatter(cues: set[str]) -> bool:
    return "chatter" in cues or ("progress" in cues and not cues & {*_MARKS, "fatal", "summary"})


def _is_summary(cues: set[str]) -> bool:
    return "summary" in cues or ("count" in cues and not cues & _MARKS)


def _cues_in(line: str) -> set[str]:
    names, patterns = _patterns()
    text = line[:_WIDTH].removeprefix(_ANNOTATION).strip(" \t│").lower()
    return {names[number] for number in patterns.Match(text.encode()) or ()}


@cache
def _patterns() -> tuple[list[str], Any]:
    """One automaton finds every kind of cue in one pass over a line."""
    kinds = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    options = re2.Options()
    options.max_mem = 32 * 2**20
    patterns = re2.Set.SearchSet(options)
    for block in kinds.values():
        wordings = (line for line in block.splitlines() if line and not line.startswith("# "))
        patterns.Add("|".join(wordings).encode())
    patterns.Compile()
    return list(kinds), patterns
