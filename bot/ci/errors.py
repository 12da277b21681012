"""Whether two lines, from different runs, state the same error.

A remote runner takes this file along, so it needs only Python 3.9's standard library.
"""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cache, lru_cache
from math import isclose

_MAX_SIGNATURE = 300
_MOST_MASKS = 2
# pytest's margin and summary, and GitHub's mark, are not part of the error.
_MARGIN = re.compile(r"^(?:##\[error\]|E\s+|(?:FAILED|ERROR) (?:\[[\d.]+s\] )?\S+\.py\S* - |\s+)+")
_UNIT = r"(?:[kmgt]i?b|bytes|[mnu]?s|sec(?:ond)?s?|milliseconds)\b"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """At its first use, as a diagnosis of one failure compares nothing."""
    return re.compile(pattern)


# What differs between two runs of the same code, and means nothing.
_NOISE = (
    (r"(Redefinition of test) \S+", r"\1 <test>"),  # each shard meets another one first
    (r"^.*(Fatal Python error: )", r"\1"),  # it interrupts whatever was being printed
    (r"^.*\+ Timeout \++$", "Timeout"),
    (r"^(?:\d+/\d+ +)?Test +#\d+: (.*?) \.*", r"\1 "),  # CTest
    (r"(?:\\n)+To execute this test.*", "'"),  # a KeyError quotes what PyTorch appends to it
    (r"^AssertionError: (assert )", r"\1"),  # pytest prints it either way
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*Z?|\b\d\d?:\d\d:\d\d[.,\d]*", "<time>"),
    (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
    (r"\b0x[0-9a-fA-F]{6,}\b|(?<=\w@)[0-9a-f]{6,8}\b", "<address>"),
    (r"(?<!\d\.)\b(?=[a-f]*\d)[0-9a-f]{12,}\b", "<id>"),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+|', \d+)?|(?<=localhost):\d+", "<host>"),
    (r"datetime\.datetime\((?:\d+, ){6}\d+", "<time>"),
    # Checkouts, environments and temporary folders move; a file's own name stays.
    (r"(?<![\w:/.>])(?:[A-Za-z]:)?(?:[/\\]+[\w.@+~-]+)+[/\\]+(?=[\w.])", ""),
    (r"\btmp[a-z0-9_]{6,}|\b[a-z0-9]{40,}", "<temporary>"),
    (r"(\.[A-Za-z]\w{0,4})(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)|:\[\d+,\d+\])", r"\1"),
    (r"(?i)\b(pid|process|rank|thread|port|line|gpu|device|worker|seed)([ =:#]*)\d+", r"\1\2N"),
    (r"(\bcuda:|\bxpu:|\bgw|==(?=\d+==))\d+", r"\1N"),
    (r"(?<=' )\(\d+\)(?= panicked)", "(N)"),
    (r"(?<=at index )[(\d][\d,/ )]*", "N "),
    (rf"(?i)(?:\(|\b(?:in|after|elapsed:?) )\d[\d.]* ?{_UNIT}", " <amount>"),
    (r"(has a total capac\w+ of ).*", r"\1"),  # and what else happened to be on the GPU
    (r"\s+", " "),
)
# Measurements, which a signature leaves out so that a failure can be looked up whatever they were.
_MEASUREMENTS = (
    (rf"(?i)\b\d[\d.]* ?{_UNIT}", "<amount>"),
    (r"(?<![\w.])(?<![=<>~!]=)-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)(?!\w|\.\d)", "<value>"),
    (r"(Mismatched elements:) [\d/ ]*", r"\1 N "),
)
_NUMBER = rf"(?i)(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?=( ?{_UNIT})|(?!\w|\.\d))"
_ROUNDING = r"(?i)difference|mismatch|\b(?:abs|rel|max)\w*[ _]?(?:diff|err)"
_EXACT = r"\d [=!]= -?\d[\d.e+-]*$"
_GENERIC = (
    r"(?i)(?:\W|error|fatal)*(?:"
    r"(?:the )?(?:process|command|script|job|step|task|build|tests?|\S+)?"
    r"(?: '[^']*'| \"[^\"]*\")? ?"
    r"(?:completed|failed|exited|finished|returned|terminated)?(?: with)?(?: an?)?(?: non-zero)? ?"
    r"(?:exit(?:ed)?|return|error) ?(?:code|status):? -?\d+"
    r"|\S*CalledProcessError: .*|g?make(?:\[\d+\])?: \*\*\* .*Error \d+|ninja: build stopped.*"
    r"|(?:RuntimeError: )?\S+ (?:\d+/\d+ )?failed!"
    r"|(?:some )?(?:build|tests?|checks?|job|compilation)? ?fail(?:ed|ure)(?: in [\dms ]+)?"
    r"|collect2: error: ld returned.*"
    r"|the operation was cancell?ed|Bad exit status from.*|"
    r")\W*"
)
# Every test runner has its own words for these, and none says more than that it happened.
_DEATHS = (
    (
        r"^Timed out after|Timeout \(?>|\+ Timeout \+|returning 124"
        r"|TIMED OUT|has timed out|\*Timeout|exceeded the maximum execution time"
    ),
    r"(?i)segmentation fault|SIGSEGV|signal:? 11\b",
    r"\bAborted\b|SIGABRT|signal:? 6\b",
    r"(?i)bus error|SIGBUS|signal:? 7\b",
)
_SOME_CRASH = r"worker '\w+' crashed|node down"  # pytest-xdist names no signal


class Match(Enum):
    SAME = auto()
    SIMILAR = auto()  # one kind of error, with values that differ by more than noise
    DIFFERENT = auto()


def signature(headline: str) -> str | None:
    """The error's shape, without noise or measurements. None if it could be any error."""
    if _compiled(_GENERIC).fullmatch(_MARGIN.sub("", headline[: 4 * _MAX_SIGNATURE])):
        return None
    return _shape(headline)[:_MAX_SIGNATURE]


def wording(line: str) -> str:
    """The line without any of its numbers, which lines that are at least `SIMILAR` share."""
    return _compiled(_NUMBER).sub("#", _denoised(line))


def match_lines(one: str, other: str) -> Match:
    if wording(one) != wording(other):
        return Match.DIFFERENT
    return (
        Match.SAME if _shape(one) == _shape(other) and _within_noise(one, other) else Match.SIMILAR
    )


@lru_cache(maxsize=4096)
def is_same_kind(one: str, other: str) -> bool:
    """Whether a run on a runner may be counted as a repeat of the error that was expected."""
    if any(death.search(one) and death.search(other) for death in map(_compiled, _DEATHS)):
        return True
    if _compiled(_SOME_CRASH).search(one):
        return any(death.search(other) for death in map(_compiled, _DEATHS[1:]))
    if "***" in one:  # a secret that was masked in the log, and is not on the runner
        parts = map(re.escape, wording(one).split("***", _MOST_MASKS))
        if re.fullmatch(r"\S+".join(parts), wording(other)):
            return True
    return signature(one) == signature(other) is not None or wording(one) == wording(other)


@lru_cache(maxsize=16_384)
def _denoised(line: str) -> str:
    return _replaced(_MARGIN.sub("", line[: 4 * _MAX_SIGNATURE]), _NOISE).strip()


def _shape(line: str) -> str:
    return _replaced(_denoised(line), _MEASUREMENTS)


def _replaced(text: str, rules: tuple[tuple[str, str], ...]) -> str:
    for pattern, replacement in rules:
        text = _compiled(pattern).sub(replacement, text)
    return text


def _within_noise(one: str, other: str) -> bool:
    ours, theirs = (_compiled(_NUMBER).findall(_denoised(line)) for line in (one, other))
    pairs = [(float(a), float(b), unit) for (a, unit), (b, _) in zip(ours, theirs)]  # noqa: B905
    limits = [a for a, b, _ in pairs if a == b]
    is_error = bool(_compiled(_ROUNDING).search(one))
    if _compiled(_EXACT).search(one) and not is_error:
        # Only its last digits may depend on the order of sums.
        return all(isclose(a, b, rel_tol=1e-4) for a, b, _ in pairs)
    return all(a == b or _is_noise(a, b, limits, is_error or bool(unit)) for a, b, unit in pairs)


def _is_noise(a: float, b: float, limits: list[float], varies_widely: bool) -> bool:
    """Rounding errors, times and sizes vary twofold. A score may move a little, if not by as much
    as it misses its limit by."""
    spread, size = abs(a - b), max(abs(a), abs(b))
    if varies_widely:
        return spread <= size / 2
    shortfall = min((abs(value - limit) for limit in limits for value in (a, b)), default=0)
    return spread <= size / 100 or (spread <= size / 10 and spread <= shortfall / 2)
