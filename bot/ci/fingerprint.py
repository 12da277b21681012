"""Tells whether two failures, from different runs, are the same."""

import re
from hashlib import sha256

from bot.logs.failure import Failure

_MAX_SIGNATURE = 300
# pytest's margin and summary, and GitHub's mark, are not part of the error.
_MARGIN = re.compile(r"^(?:##\[error\]|E\s+|(?:FAILED|ERROR) (?:\[[\d.]+s\] )?\S+\.py\S* - |\s+)+")
_VARYING = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(Redefinition of test) \S+", r"\1 <test>"),  # each shard meets another one first
        (r"^.*(Fatal Python error: )", r"\1"),  # it interrupts whatever was being printed
        (r"^.*\+ Timeout \++$", "Timeout"),
        (r"^(?:\d+/\d+ +)?Test +#\d+: (.*?) \.*", r"\1 "),  # CTest
        (r"(?:\\n)+To execute this test.*", "'"),  # a KeyError quotes what PyTorch appends to it
        (r"^AssertionError: (assert )", r"\1"),  # pytest prints it either way
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,\d]*Z?|\b\d\d?:\d\d:\d\d[.,\d]*", "<time>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
        (r"\b0x[0-9a-fA-F]{6,}\b|(?<=\w@)[0-9a-f]{6,8}\b", "<address>"),
        (r"\b(?=[a-f]*\d)[0-9a-f]{12,}\b", "<id>"),
        (r"\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?|(?<=localhost):\d+", "<host>"),
        # Checkouts, environments and temporary folders move; a file's own name stays.
        (r"(?<![\w:/.>])(?:[A-Za-z]:)?(?:[/\\]+[\w.@+~-]+)+[/\\]+(?=[\w.])", ""),
        (r"\btmp[a-z0-9_]{6,}|\b[a-z0-9]{40,}", "<temporary>"),
        (r"(\.[A-Za-z]\w{0,4})(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)|:\[\d+,\d+\])", r"\1"),
        (r"(?i)\b(pid|process|rank|thread|port|line|gpu|device|worker|seed)([ =:#]*)\d+", r"\1\2N"),
        (r"(\bcuda:|\bxpu:|\bgw|==(?=\d+==))\d+", r"\1N"),
        (r"(?<=' )\(\d+\)(?= panicked)", "(N)"),
        (r"(?i)\b\d[\d.]* ?(?:[kmgt]i?b|bytes|[mnu]?s|sec(?:ond)?s?|milliseconds)\b", "<amount>"),
        (r"(?<![\w.=])-?\d+(?:\.\d+(?:e[-+]?\d+)?|e[-+]?\d+)(?!\w|\.\d)", "<value>"),
        (r"(Mismatched elements:|at index) [(\d][\d,/ )]*", r"\1 N "),
        (r"\s+", " "),
    )
)
_GENERIC = re.compile(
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


def signature(headline: str) -> str | None:
    """The error's shape, without what varies between runs. None if it could be any error."""
    shape = _MARGIN.sub("", headline[: 4 * _MAX_SIGNATURE])
    if _GENERIC.fullmatch(shape):
        return None
    for pattern, replacement in _VARYING:
        shape = pattern.sub(replacement, shape)
    return shape.strip()[:_MAX_SIGNATURE]


def fingerprint(failure: Failure) -> str | None:
    """A short key for this test failing with this error. None if the error is generic."""
    if (shape := signature(failure.headline)) is None:
        return None
    return sha256(f"{failure.test or ''}\n{shape}".encode(errors="replace")).hexdigest()[:16]
