"""What a CI job ran at one commit, and what failed. Absence from a log is not a pass."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from bot.ci.job_keys import JobKey
from bot.ci.matching import stable_id
from bot.logs.account import Account, StepLog, ToolRun
from bot.logs.failure import Failure
from bot.logs.scripts import parse

_ONLY_FILES = re.compile(r"pytest(?: -\S+)*(?: [\w./][\w./-]*\.py)+(?: -\S+)*")


class State(Enum):
    """In the order in which a job's shards decide its own."""

    RUNNING = auto()
    FAILED = auto()
    CANCELLED = auto()
    PASSED = auto()


class Status(Enum):
    PASSED = auto()
    FAILED = auto()
    NOT_RUN = auto()
    UNKNOWN = auto()


class GapKind(Enum):
    """Why a job is not known to have run all that it runs when it is green."""

    MACHINE = auto()
    STOPPED = auto()  # a test runner, or the build before it
    NOT_LOADED = auto()  # some files, while the others ran
    LATER_COMMANDS = auto()
    LESS_THAN_GREEN = auto()
    SKIPPED_STEP = auto()
    SKIPPED_JOBS = auto()
    PARTLY_READ = auto()  # it has too many failures to list, or a report is unreadable
    UNCOMPARED = auto()  # only a green run could tell, and none has been found


@dataclass(frozen=True)
class Gap:
    kind: GapKind
    names: tuple[str, ...] = ()  # the tests, files, commands, steps or jobs that did not run
    tests: int = 0  # how many, if that is known
    quote: str = ""  # the log's own words for why


class Coverage(Enum):
    """How much ran of what runs when the job is green."""

    COMPLETE = auto()
    INCOMPLETE = auto()
    UNKNOWN = auto()

    @classmethod
    def despite(cls, gaps: Iterable[Gap]) -> "Coverage":
        kinds = {gap.kind for gap in gaps}
        if kinds - {GapKind.UNCOMPARED, GapKind.PARTLY_READ}:
            return cls.INCOMPLETE
        return cls.UNKNOWN if kinds else cls.COMPLETE


@dataclass(frozen=True, eq=False)
class JobFailure:
    """A failure, with what its job's other failures say about it."""

    failure: Failure
    cause: str | None
    key: str | None  # its fingerprint, if it says anything at all
    infrastructure: bool = False
    may_be_machine: bool = False  # its cause can lie with the runner, whether or not it must
    minor: bool = False  # a complaint beside its step's failures, which may or may not be one

    @property
    def test(self) -> str | None:
        """The test that failed, unless it only happened to be running when the machine did."""
        return None if self.infrastructure else self.failure.test

    @property
    def is_telling(self) -> bool:
        return bool(self.key or self.cause or self.failure.test)


@dataclass(frozen=True)
class StepResult:
    name: str
    failures: tuple[JobFailure, ...] = ()
    gaps: tuple[Gap, ...] = ()
    log: StepLog | None = None  # of a step that failed

    @property
    def runs(self) -> tuple[ToolRun, ...]:
        return self.log.runs if self.log else ()


@dataclass(frozen=True)
class RunResult:
    """A workflow's run."""

    title: str
    url: str
    state: State
    file: str
    event: str
    needs_approval: bool = False
    id: int = 0


@dataclass(frozen=True)
class CheckResult:
    """One line in a commit's checks: a job's shard, a run with no jobs, or another system's."""

    title: str
    url: str
    state: State
    name: str = ""  # the title, less the workflow's name
    device: str | None = None
    machine: str | None = None  # the name of the Actions runner
    unstable: bool = False
    timed_out: bool = False
    steps: tuple[StepResult, ...] = ()  # given if it failed
    skipped_steps: tuple[str, ...] = ()
    account: Account | None = None  # if its log was read
    flaky_tests: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what could be read only in part
    unread: str = ""  # why the log could not be read, in a sentence
    provisional: bool = False  # something could not be fetched, and will be tried again
    run: RunResult | None = None

    @property
    def failures(self) -> list[JobFailure]:
        return [failure for step in self.steps for failure in step.failures]

    @property
    def has_result(self) -> bool:
        """Whether it came to an end of its own, and all that failed in it is known."""
        explained = self.failures and not (self.unread or self.timed_out)
        return self.state is State.PASSED or (self.state is State.FAILED and bool(explained))


@dataclass(frozen=True)
class JobResult:
    """A job, with all its shards, in one run. A run that is going on may have none yet."""

    key: JobKey
    sha: str
    run: RunResult
    shards: tuple[CheckResult, ...] = ()
    had_secrets: bool = True
    skipped_jobs: tuple[str, ...] = ()  # that were waiting for it

    @property
    def state(self) -> State:
        states = (shard.state for shard in self.shards)
        return min(states, key=lambda state: state.value, default=State.RUNNING)

    @property
    def url(self) -> str:
        """Of the shard that decides its state."""
        return next((each.url for each in self.shards if each.state is self.state), self.run.url)

    @property
    def steps(self) -> list[StepResult]:
        return [step for shard in self.shards for step in shard.steps]

    @property
    def failures(self) -> list[JobFailure]:
        return [failure for shard in self.shards for failure in shard.failures]

    @property
    def has_result(self) -> bool:
        return bool(self.shards) and all(shard.has_result for shard in self.shards)

    @property
    def gaps(self) -> list[Gap]:
        jobs = [Gap(GapKind.SKIPPED_JOBS, self.skipped_jobs)] if self.skipped_jobs else []
        return list(dict.fromkeys([*(gap for step in self.steps for gap in step.gaps), *jobs]))

    def steps_like(self, name: str | None) -> list[StepResult]:
        """Those of that name; or, as the change may have renamed it, all."""
        return [step for step in self.steps if step.name == name] or self.steps

    def passed_without(self, step: str | None) -> bool:
        """Whether it is green only because it skipped that step, or left it before its tests."""

        def left_out(shard: CheckResult) -> bool:
            return bool(shard.account and shard.account.left_early) or step in shard.skipped_steps

        return self.state is State.PASSED and all(map(left_out, self.shards))

    def passed_by_retry(self, test: str) -> bool:
        retried = (
            name
            for shard in self.shards
            for name in (*shard.flaky_tests, *(shard.account.retried if shard.account else ()))
        )
        return stable_id(test) in map(stable_id, retried)

    def shows_run_of(self, test: str) -> bool:
        """Whether a log names the test's file among those that ran."""
        return any(_is_within(test, run.files) for run in self._logged_runs)

    def left_out_more_than(self, other: "JobResult") -> bool:
        """Whether it skipped or deselected more tests, and does not name them."""
        ours, theirs = self._logged_runs, other._logged_runs
        is_cut_short = any(run.stop or run.not_loaded or run.tests is None for run in theirs)
        if is_cut_short or len(ours) != len(theirs):
            return False
        are_named = any("::" in name for run in ours for name in run.skipped)
        return not are_named and sum(e.left_out for e in ours) > sum(e.left_out for e in theirs)

    def status_of(self, test: str, step: str | None = None) -> Status:
        """A test that the commit does not have at all counts as passed."""
        steps = self.steps_like(step)
        for failure in (each for step in steps for each in step.failures):
            if stable_id(failure.failure.test) == stable_id(test):
                return Status.NOT_RUN if failure.infrastructure else Status.FAILED
        runs = [run for step in steps for run in step.runs]
        gaps = [gap for step in steps for gap in step.gaps]
        if _is_within(test, (name for run in runs for name in run.not_loaded)):
            return Status.NOT_RUN
        if self._left_out(test) or self.passed_without(step):
            return Status.NOT_RUN
        if any(gap.kind is GapKind.PARTLY_READ for gap in gaps):
            return Status.UNKNOWN
        if any(_is_within(test, (*run.passed, *run.finished_files)) for run in runs):
            return Status.PASSED
        return self._status_despite([gap for gap in gaps if gap.kind is not GapKind.NOT_LOADED])

    def status_of_step(self, name: str) -> Status:
        if self.passed_without(name):
            return Status.NOT_RUN
        steps = self.steps_like(name)
        if any(step.failures for step in steps):
            named = any(step.name == name for step in steps)
            return Status.FAILED if named else Status.UNKNOWN
        return self._status_despite([gap for step in steps for gap in step.gaps])

    def _status_despite(self, gaps: Sequence[Gap]) -> Status:
        coverage = Coverage.despite(gaps)
        if coverage is Coverage.INCOMPLETE:
            return Status.NOT_RUN
        return (
            Status.PASSED if self.has_result and coverage is Coverage.COMPLETE else Status.UNKNOWN
        )

    def _left_out(self, test: str) -> bool:
        """Whether the logs list what ran, and show that this was skipped or never chosen."""
        listing = [run for run in self._logged_runs if run.tool == "pytest"]
        if not (listing and ".py" in test and all(shard.account for shard in self.shards)):
            return False
        if not all(run.files for run in listing):
            return self._chose_other_files(test)
        begun = [run for run in listing if _is_within(test, run.files)]
        return all(_is_within(test, run.skipped) for run in begun)

    def _chose_other_files(self, test: str) -> bool:
        """Whether each script that ran pytest gives it only files, and none is the test's."""
        scripts = [parse(step.script) for step in self._logged_steps if step.runs]
        commands = [each for script in scripts for each in script.checks]
        chosen = [_ONLY_FILES.fullmatch(e.text) for e in commands if not e.tool or e.runs_tests]
        name = posixpath.basename(test.partition("::")[0])
        is_known = bool(chosen) and all(script.checks for script in scripts)
        return is_known and all(found and name not in found[0] for found in chosen)

    @property
    def _logged_steps(self) -> list[StepLog]:
        return [step for shard in self.shards if shard.account for step in shard.account.steps]

    @property
    def _logged_runs(self) -> list[ToolRun]:
        return [run for step in self._logged_steps for run in step.runs]


def _is_within(test: str, names: Iterable[str]) -> bool:
    """Whether one of these is the test itself, or its file, module or class."""
    return any(test == name or test.startswith((f"{name}::", f"{name}.")) for name in names)
