"""Errors that a script or a Makefile saw, and chose to go on from."""

from collections.abc import Sequence, Set
from dataclasses import replace

from bot.lazy_pattern import lazy_pattern
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MOST_WEIGHT = Weight.HINT - 5
_MOST_OUTPUT = 200  # lines of one command after its error
_GOES_ON = lazy_pattern(r"\++ (?:true|:)$|g?make\S*: .*Error \d+ \(ignored\)$")
_NEXT_COMMAND = lazy_pattern(r"\++ |##\[|g?make\S*: ")
_SAYS_SO = lazy_pattern(
    r"(?i)(?!.*(?:fail|error|remaining|rest of|because|due to|identical))"
    r".*\b(?:skipping|continuing|ignoring|falling back|proceeding without)\b"
)
_OR_ELSE = lazy_pattern(r".*\|\|\s*(?:true|:|echo\b(?!.*\b(?:exit|false)\b).*)\s*$")
_PROGRAM = lazy_pattern(r"\s*(?:sudo )?(?:\S*/)?([\w.-]+)")
_NOT_FOUND = lazy_pattern(r"[ /]([\w.-]+): (?:command )?not found")
_SPEAKER = lazy_pattern(r"([\w.-]+)[: ]")


def set_aside_tolerated(log: Log, suspects: Sequence[Sighting], script: str) -> list[Sighting]:
    """Such errors weigh little, and are no part of what led to a later one."""
    if len(suspects) < 2:  # there is no other to prefer
        return list(suspects)
    optional, weighed = _optional_programs(script), []
    last = None
    for each in sorted(suspects, key=lambda each: each.at):
        if _MOST_WEIGHT < each.weight < Weight.TEST and _is_tolerated(log, each, optional):
            each, last = replace(each, weight=_MOST_WEIGHT), each.at
        elif last is not None and 0 < (distance := each.report.start - last) <= each.lead_in:
            each = replace(each, lead_in=distance - 1)
        weighed.append(each)
    return weighed


def _optional_programs(script: str) -> set[str]:
    """Those that the script only ever runs as `program || true`, or the like."""
    lines = script.splitlines() if "||" in script else ()
    runs = [(found[1].lower(), line) for line in lines if (found := _PROGRAM.match(line))]
    return {name for name, _ in runs} - {name for name, line in runs if not _OR_ELSE.match(line)}


def _is_tolerated(log: Log, error: Sighting, optional: Set[str]) -> bool:
    end = log.until(_NEXT_COMMAND, error.at + 1, _MOST_OUTPUT)
    if _GOES_ON.match(log[end]) or _SAYS_SO.match(log[error.at + 1]):
        return True
    speaker = optional and (_NOT_FOUND.search(log[error.at]) or _SPEAKER.match(log[error.at]))
    return bool(speaker and speaker[1].lower() in optional)
