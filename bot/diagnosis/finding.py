"""What a diagnosis says."""

from dataclasses import dataclass

from bot.logs.failure import Failure, Totals


@dataclass(frozen=True)
class Blame:
    """A line of the change under suspicion."""

    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class Finding:
    """One cause, however many tests it fails."""

    cause: str | None  # None when no rule fits
    title: str  # the cause in words
    advice: str
    failures: tuple[Failure, ...]  # the most telling one first
    blame: Blame | None = None

    @property
    def headline(self) -> str:
        return self.failures[0].headline

    @property
    def evidence(self) -> tuple[str, ...]:
        return self.failures[0].evidence

    @property
    def other_headlines(self) -> tuple[str, ...]:
        """The different ways in which the other failures show this cause."""
        shown = "\n".join([self.headline, *self.evidence])
        headlines = dict.fromkeys(failure.headline for failure in self.failures)
        return tuple(headline for headline in headlines if headline not in shown)

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(failure.test for failure in self.failures if failure.test))

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(failure.source for failure in self.failures if failure.source))


@dataclass(frozen=True)
class Diagnosis:
    """What went wrong in some logs and reports."""

    findings: tuple[Finding, ...] = ()  # the most decisive first
    flaky_tests: tuple[str, ...] = ()  # these failed, then passed on a retry
    totals: Totals | None = None  # of the JUnit reports, if there were any
    notes: tuple[str, ...] = ()  # what could not be read, and why
