"""What readers report: places in a log, which become failures once they are ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from bot.lazy_pattern import lazy_pattern
from bot.logs.failure import Failure, Frame
from bot.logs.frames import frames_in, without_machine_path
from bot.logs.text import Log

_EVIDENCE_LINES = 6
_CONTEXT_LINES = 160
_LEAVE_OPEN = ("general", "installer", "native", "python", "pytest", "unittest")
_OPEN_ENDED = lazy_pattern(r"[^:]:$|\d validation errors? for \S+$|root error\(s\) found\.$")
_LAST_ERROR = lazy_pattern(r"(?:E +)?Last error:$")
_NO_MESSAGE = lazy_pattern(r'File "|Traceback |##\[|\S+:\d+: \w+$|\W*$')


class Weight(IntEnum):
    """How surely a kind of line is the reason that its step failed."""

    HARMLESS = 0  # looks like a failure and is not: an expected one, or a passing test's output
    SUMMARY = 20  # says that something failed, but not why
    LAST_WORDS = 32  # the last thing that a failed step said
    HINT = 45  # complains of something
    ERROR = 60  # an error, which the program may have survived
    FATAL = 75  # an error that stops the tool that prints it
    BUILD = 82  # the same from a compiler, which outranks the script that ran it
    TEST = 100  # a test runner's own account of a failed test


@dataclass(frozen=True)
class Sighting:
    """A failure, as indexes into a log."""

    at: int  # the headline
    report: range  # the lines that belong to it; later readers leave them alone
    weight: float
    reader: str
    test: str | None = None
    evidence: Sequence[int] = ()  # the most useful first; by default, what follows the headline
    lead_in: int = 0  # how many lines before the report may hold its real cause
    output: range = range(0)  # where to look for a better headline, if this one says little
    frames: tuple[Frame, ...] = ()  # by default, all that the report names
    alternatives: Sequence[int] = ()  # other suspects, shown when the headline is only a guess
    headline_lines: Sequence[int] = ()  # where it takes several, `at` among them
    in_build: bool = False  # a build tool says afterwards that it failed

    @classmethod
    def harmless(cls, report: range) -> "Sighting":
        return cls(report.start, report, Weight.HARMLESS, "")

    def headline(self, log: Log) -> str:
        return " ".join(_bare(log[index]) for index in self._said(log))

    def _said(self, log: Log) -> list[int]:
        """The headline's lines. One that ends in a colon, or only counts errors, needs the next."""
        if self.headline_lines:
            return list(self.headline_lines)
        said = [self.at]
        stop = self.report.stop if self.at in self.report else self.output.stop
        if "CCL error" in log[self.at]:  # which gives only a class of errors, and the reason later
            reasons = (
                at + 1 for at, _ in log.find(_LAST_ERROR, self.at, min(self.at + 4, stop - 1))
            )
            return [self.at, *(at for at in reasons if not _NO_MESSAGE.match(_bare(log[at])))]
        for index in log.filled(self.at + 1, min(self.at + 4, stop)):
            if self.reader not in _LEAVE_OPEN or not _OPEN_ENDED.search(log[said[-1]]):
                break
            if _NO_MESSAGE.match(line := _bare(log[index])):
                break
            said += [index] if line != "E" else []
        return said

    def shown(self, log: Log) -> list[int]:
        """The lines of evidence, the most useful first."""
        evidence = self.evidence or log.filled(self.at, min(self.report.stop, self.at + 5))
        return list(dict.fromkeys([self.at, *self._said(log), *evidence]))[:_EVIDENCE_LINES]

    @property
    def _test_id(self) -> str | None:
        return self.test and without_machine_path(self.test)

    def in_brief(self, log: Log) -> Failure:
        """The failure, with only what its fingerprint needs."""
        return Failure(self.headline(log), log.numbers[self.at], (), self._test_id)

    def failure(self, log: Log, source: str) -> Failure:
        report = _abridged(self.report, self.at)
        if self.at not in self.report:
            report = [*report, *_abridged(self.output, self.at)]
        before = range(max(self.report.start - self.lead_in, 0), self.report.start)
        return Failure(
            headline=self.headline(log),
            line=log.numbers[self.at],
            evidence=tuple(log[index] for index in sorted({*self.shown(log), *self.alternatives})),
            test=self._test_id,
            frames=self.frames or frames_in([log[index] for index in report]),
            context=tuple(log[index] for index in sorted({*before, *report})),
            reader=self.reader,
            source=source,
            in_build=self.in_build,
        )


@dataclass(frozen=True)
class Recovery:
    """A test that passed after failing, at this line."""

    at: int
    test: str
    certain: bool = True  # False if this may be a separate run, with other settings


def _bare(line: str) -> str:
    return line.removeprefix("##[error]").removeprefix("E  ").strip(" \t│")


def _abridged(report: range, headline: int) -> Sequence[int]:
    """A long report's start, its end, and the part around its headline."""
    if len(report) <= _CONTEXT_LINES:
        return report
    quarter = _CONTEXT_LINES // 4
    around = range(max(headline - quarter, report.start), min(headline + quarter, report.stop))
    return sorted({*report[:quarter], *around, *report[-quarter:]})
