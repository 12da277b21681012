"""What a reader finds in a log."""

from dataclasses import astuple, dataclass
from operator import add

from bot.logs.account import Account


@dataclass(frozen=True)
class Frame:
    """A place in the source that the log names: in a traceback, or in a compiler's message."""

    file: str
    line: int
    function: str | None = None


@dataclass(frozen=True)
class Failure:
    """One thing that went wrong. Its texts are the log's own, less timestamps and colours."""

    headline: str  # the one line that states the root cause
    line: int  # of the headline, from 1
    evidence: tuple[str, ...]  # a few lines, the headline among them
    test: str | None = None  # as its runner names it
    frames: tuple[Frame, ...] = ()  # outermost first
    context: tuple[str, ...] = ()  # the whole report of this failure, within reason
    reader: str = "general"  # which tool's output this was
    source: str = ""  # the log, report or job that it came from
    environment: tuple[tuple[str, str], ...] = ()  # variables that the log says a rerun needs
    detail: tuple[str, ...] = ()  # what tells it from another failure with this headline
    step: str = ""  # of a CI job
    hidden: str = ""  # a checksum of the words that were masked on suspicion, too short to undo
    in_build: bool = False  # it ended a build, whichever tool printed it


@dataclass(frozen=True)
class Totals:
    """How many test cases a report holds, and how they ended."""

    tests: int = 0
    failures: int = 0
    errors: int = 0
    skipped: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(add, astuple(self), astuple(other)))


@dataclass(frozen=True)
class Reading:
    """All that one log or report says."""

    failures: tuple[Failure, ...] = ()  # the most decisive first
    flaky_tests: tuple[str, ...] = ()  # these failed, then passed on a retry
    totals: Totals | None = None  # only reports have them
    notes: tuple[str, ...] = ()  # what could not be read, and why
    # Only for a CI job's log, since a verdict needs more than the headlines:
    other_errors: tuple[Failure, ...] = ()  # whatever else in the failed steps may be a failure
    account: Account | None = None
