"""What readers report: places in a log, which become failures once they are ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from bot.logs.failure import Failure, Frame
from bot.logs.frames import frames_in
from bot.logs.text import Log

_EVIDENCE_LINES = 7
_CONTEXT_LINES = 160
_LEAD_IN_LINES = 12


class Weight(IntEnum):
    """How surely a kind of line is the reason that its step failed."""

    SUMMARY = 25  # says that something failed, but not why
    ERROR = 60  # an error, which the program may have survived
    FATAL = 75  # an error that stops the tool that prints it
    TEST = 100  # a test runner's own account of a failed test


@dataclass(frozen=True)
class Sighting:
    """A failure as indexes into a log."""

    at: int  # the headline
    report: range  # the lines that belong to it; later readers leave them alone
    weight: float
    reader: str
    test: str | None = None
    evidence: Sequence[int] = ()  # the most useful first; by default, what follows the headline
    lead_in: int = _LEAD_IN_LINES  # how many lines before the report may hold its real cause
    environment: tuple[tuple[str, str], ...] = ()
    frames: tuple[Frame, ...] = ()  # by default, all that the report names

    def failure(self, log: Log, source: str) -> Failure:
        evidence = self.evidence or log.filled(self.at, min(self.report.stop, self.at + 5))
        shown = list(dict.fromkeys([self.at, *evidence]))[:_EVIDENCE_LINES]
        report = _abridged(self.report, self.at)
        before = range(max(self.report.start - self.lead_in, 0), self.report.start)
        return Failure(
            headline=log[self.at].strip().removeprefix("##[error]").removeprefix("E ").strip(),
            line=log.numbers[self.at],
            evidence=tuple(log[index] for index in sorted(shown)),
            test=self.test,
            frames=self.frames or frames_in([log[index] for index in report]),
            context=tuple(log[index] for index in (*before, *report)),
            reader=self.reader,
            source=source,
            environment=self.environment,
        )


@dataclass(frozen=True)
class Recovery:
    """A test that passed on a retry, at this line: its failures before that don't count."""

    at: int
    test: str


def _abridged(report: range, headline: int) -> Sequence[int]:
    """A long report's start, its end, and the part around its headline."""
    if len(report) <= _CONTEXT_LINES:
        return report
    quarter = _CONTEXT_LINES // 4
    around = range(max(headline - quarter, report.start), min(headline + quarter, report.stop))
    return sorted({*report[:quarter], *around, *report[-quarter:]})
