"""The facts about a commit's CI that an assessment is made from."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase

from bot.diagnosis.attribution import Precedents, comparable
from bot.diagnosis.causes import Cause, cause_named, classify
from bot.diagnosis.grouping import group
from bot.logs.failure import Failure, Reading


class State(Enum):
    PASSED = auto()
    FAILED = auto()
    CANCELLED = auto()
    RUNNING = auto()


@dataclass(frozen=True)
class RunFacts:
    """A workflow's run."""

    title: str
    url: str
    state: State
    file: str
    event: str
    needs_approval: bool = False


@dataclass(frozen=True)
class JobFacts:
    """An Actions job, a run that has no jobs to show, or another system's check."""

    title: str
    url: str
    state: State
    name: str = ""  # the title, less the workflow's name
    device: str | None = None
    unstable: bool = False
    timed_out: bool = False
    readings: tuple[Reading, ...] = ()
    unread: str = ""  # why the log could not be read, in a sentence
    precedents: Precedents = field(default_factory=Precedents)
    provisional: bool = False  # something could not be fetched, and will be tried again
    run: RunFacts | None = None


@dataclass(frozen=True)
class CiFacts:
    jobs: tuple[JobFacts, ...] = ()
    elsewhere: tuple[JobFacts, ...] = ()  # other systems' checks, whose logs are out of reach
    runs: tuple[RunFacts, ...] = ()

    @property
    def finished(self) -> bool:
        return all(run.state is not State.RUNNING for run in self.runs)


@dataclass(frozen=True)
class Symptom:
    """A failure, with what its job's other failures say about it."""

    failure: Failure
    cause: str | None
    key: str | None  # to compare it by
    infrastructure: bool
    may_be_machine: bool = False  # its cause can lie with the runner, whether or not it must

    @property
    def is_telling(self) -> bool:
        return bool(self.key or self.cause or self.failure.test)


def is_named(names: Collection[str], globs: Iterable[str]) -> bool:
    """A name with brackets in it is no glob for itself, so it may also be given as it is."""
    return any(name == glob or fnmatchcase(name, glob) for glob in globs for name in names)


def symptoms(readings: Sequence[Reading], rules: Sequence[Cause] = ()) -> list[Symptom]:
    """One job's failures, less "exit code 1" and the like where something better is known."""
    found = list(_symptoms(readings, rules))
    telling = [each for each in found if each.is_telling]
    if telling and telling[0].infrastructure:  # what fails namelessly after it, fails in its wake
        return [each for each in telling if each.cause or each.failure.test]
    return telling or found[:1]


def _symptoms(readings: Sequence[Reading], rules: Sequence[Cause]) -> Iterator[Symptom]:
    for finding in group([each.failures for each in readings], rules):
        kinds = (cause_named(finding.cause), *(each for each in rules if each.id == finding.cause))
        may_excuse = any(kind and kind.infrastructure for kind in kinds)
        excuses: dict[str, bool] = {}  # it does so only where its evidence is beyond doubt
        for failure in finding.failures:
            if failure.headline not in excuses:
                cause = classify(failure, rules) if may_excuse else None
                excuses[failure.headline] = bool(cause and cause.infrastructure)
            key = comparable(failure, finding.cause)
            yield Symptom(failure, finding.cause, key, excuses[failure.headline], may_excuse)
