"""What a reader finds in a log."""

from dataclasses import dataclass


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
