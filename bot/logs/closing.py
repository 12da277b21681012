"""Which of the lines after a step's last summary tell of one more check, by an unknown tool."""

import re

from bot.logs.passes import RUN_PASSED
from bot.logs.scripts import echoed_check, parse

_COMMAND = re.compile(r"(?:\++ )?(?P<text>[a-z][\w-]*(?: [a-z][\w-]*){0,2} (?:--?[a-zA-Z]|\.$).*)")
_BEGINS = re.compile(r"(?i)\W*(?:running|checking|testing|linting|verifying|validating)\b")
_PASSES = re.compile(r"(?i)\b(?:ok|pass(?:ed|es)?)\b")
# What a wrapper says of itself, and what only handles results.
_NO_CHECK = re.compile(
    r"(?i)\S+: OK (?:\(|\W+in )|nox > |##\[|snapshots:|g?make\b|docker\b"
    r"|.*(?:coverage|codecov|report|upload|clean|cache|warning|teardown)"
)
# A line with no other words, such as "All tests passed", is about what came before.
_SIGN_OFF = re.compile(
    r"(?i)\b(?:all|the|every\w*|unit|python|pytest|ci|tests?|suites?|checks?|ok|pass\w*|done|is"
    r"|are|ha(?:s|ve)|in|s|seconds|success\w*|finished|completed?|skipped|status|results?)\b"
)


def tells_of_a_check(line: str) -> bool:
    """Whether it echoes a check's command, announces one, or names one that passed."""
    if _NO_CHECK.match(line) or RUN_PASSED.match(line) or echoed_check(line):
        return False
    if command := _COMMAND.match(line):
        return bool(parse(command["text"]).checks)
    names_it = re.search(r"[A-Za-z]{2}", _SIGN_OFF.sub("", line))
    return bool(_BEGINS.match(line) or (_PASSES.search(line) and names_it))
