"""The plain data that passes between the decision, a back end and the probe. All of it is JSON."""

from __future__ import annotations

import hashlib
import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal[
    "regression",
    "new-test-fails",
    "environment",
    "needs-device",
    "inconclusive",
    "flaky",
    "pre-existing",
    "fixed",
    "not-reproduced",
]
DeviceKind = Literal["cpu", "cuda", "rocm", "xpu", "mps"]
Framework = Literal["pytest", "unittest", "cargo", "ctest", "gtest", "maven"]
Purpose = Literal[
    "device",
    "discover",
    "compare",
    "bisect",
    "former",
    "polluter",
    "narrow",
    "cpu",
    "reproduce",
    "neighbours",
]
# What runs: just the tests; those before them in their file, or in the suite; or only the import.
Scope = Literal["alone", "file", "suite", "import"]
Ranges = tuple[tuple[int, int], ...]  # positions in a list, each from a start to before a stop
Status = Literal[
    "passed", "failed", "crashed", "hung", "uncollected", "skipped", "absent", "unfinished"
]

BLAMING = ("regression", "new-test-fails")
FAILING = ("failed", "crashed", "hung", "uncollected")
SUITE = ""  # the name that selects every test
DUMP_STACKS = signal.SIGUSR2  # what a test process gets when its time is up
MAX_TESTS = 50
CONFLICTS_WITH_BASE = "it conflicts with the base, so there is no merge to test"
MAX_REPORT_BYTES = 16 * 2**20
MAX_HUNKS = 5000
MAX_PACKAGES = 2000


class Unusable(Exception):
    """Nothing that this commit does here can be trusted. The message says why."""


@dataclass(frozen=True)
class JobScript:
    """The script of the CI step that failed."""

    text: str
    shell: str = "bash -e {0}"
    directory: str | None = None  # None if the workflow does not show it
    variables: dict[str, str] = field(default_factory=dict)  # which may use $GITHUB_WORKSPACE
    runs_pytest: bool = False  # in plain sight
    is_the_test: bool = False  # the log names no test, so the whole step stands for one


@dataclass(frozen=True)
class Package:
    """A package whose version differs between two runs. None: it is not installed."""

    name: str
    base: str | None
    head: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.base or 'absent'} → {self.head or 'absent'}"


@dataclass(frozen=True)
class Lines:
    """A hunk's place at head, with both ends included. Both are 0 if head no longer has it."""

    file: str
    start: int
    end: int

    def __str__(self) -> str:
        if not self.start:
            return f"{self.file} (no longer there)"
        return f"{self.file}:{self.start}" + (f"-{self.end}" if self.end > self.start else "")


@dataclass(frozen=True)
class Request:
    """The question: did `base..head` break these tests?"""

    base: str
    head: str
    tests: tuple[str, ...] = ()  # as a log names them; with none, the suite at head finds them
    headline: str | None = None  # only a failure like this one counts
    variables: dict[str, str] = field(default_factory=dict)  # the failing job's
    device: DeviceKind | None = None  # what the tests must run on
    architecture: str | None = None  # the failing job's, such as sm_86 or gfx942
    gpu_count: int | None = None  # the failing job's
    bisect: bool = False
    failed_in_ci: tuple[str, ...] = ()  # commits, once for each time that the test failed there
    passed_in_ci: tuple[str, ...] = ()
    max_runs: int = 400  # the runner's caps apply too
    max_seconds: float = 24 * 3600
    commits: tuple[str, ...] = ()  # those that may be the culprit, oldest first; set by `prepare`
    # If given, `base` has moved on from here, and each commit is tested as merged into it.
    merge_base: str | None = None
    # Tests that have been renamed: the commit, a name from then on, and the name before it.
    renames: Sequence[Sequence[str]] = ()
    edited_tests: tuple[str, ...] = ()  # the files that tests may have moved out of
    headlines: dict[str, str] = field(default_factory=dict)  # by test, in place of `headline`
    args: tuple[str, ...] = ()  # further arguments for the test tool
    keep_tests: bool = False  # older commits run with head's test files
    narrow: Literal["no", "if-cheap", "yes"] = "no"
    base_python: str | None = None  # an interpreter with the packages that the base had
    script: JobScript | None = None
    differences: tuple[str, ...] = ()  # what the job had that no run will, each as a clause
    installed: dict[str, str] = field(default_factory=dict)  # versions, by the failing job's log
    packages: tuple[Package, ...] = ()  # those that have moved since the job last passed
    edited_packages: tuple[str, ...] = ()  # those whose requirements the change itself edits

    @property
    def merge_into(self) -> str | None:
        return self.base if self.merge_base else None

    def explains(self, moved: Sequence[Package]) -> bool:
        """Whether the change is why these moved. One that it bumps takes others along."""
        return any(each.name in self.edited_packages for each in moved)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Request:
        packages = tuple(Package(**each) for each in data.get("packages", ()))
        return cls(**{**frozen(data), "script": _script(data), "packages": packages})


@dataclass(frozen=True)
class Recipe:
    """How a runner builds and tests a commit."""

    python: str
    timeout: float
    framework: Framework | None = None  # None: pytest if it is installed, otherwise unittest
    command: str | None = None
    passed: str | None = None
    directory: str = "."
    python_path: tuple[str, ...] | None = None  # None: wherever the commit keeps packages
    setup: str | None = None
    setup_timeout: float = 3600
    variables: dict[str, str] = field(default_factory=dict)
    device: DeviceKind | None = None
    args: tuple[str, ...] = ()
    script: JobScript | None = None
    insists_on_python: bool = False  # whatever the set-up activates
    memory_gb: float | None = None  # of all of a run's processes together
    max_processes: int | None = None

    @property
    def runs_python(self) -> bool:
        return not self.command and self.framework in (None, "pytest", "unittest")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Recipe:
        return cls(**{**frozen(data), "script": _script(data)})


@dataclass(frozen=True)
class Variant:
    """How a run's files or packages differ from its commit's own."""

    base_python: bool = False
    head: str = ""  # where lines are numbered, and where tests are kept from
    keep_tests: bool = False
    parent: str = ""  # if given, only `hunks` of the change from this commit are applied
    hunks: Ranges = ()
    patch: str = ""  # a unified diff, applied last

    def folder(self, commit: str) -> str:
        """A name for the commit's files in this variant."""
        digest = hashlib.sha256(repr(self).encode()).hexdigest()[:12]
        return commit[:16] if self == AS_IT_IS else f"{commit[:16]}-{digest}"


AS_IT_IS = Variant()


@dataclass(frozen=True)
class Run:
    """One thing for a back end to do."""

    purpose: Purpose
    commit: str
    tests: tuple[str, ...] = ()
    scope: Scope = "alone"
    as_job: bool = False  # through the job's own script
    variant: Variant = AS_IT_IS
    after: Ranges | None = None  # only these of the earlier tests in its scope run

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Run:
        return cls(**{**frozen(data), "variant": Variant(**frozen(data.get("variant", {})))})


@dataclass(frozen=True)
class Device:
    kind: DeviceKind
    name: str
    architecture: str | None = None
    count: int = 0  # of GPUs
    versions: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.kind == "cpu":
            return "CPU"
        several = f"{self.count} x " if self.count > 1 else ""
        return several + self.name + (f" ({self.architecture})" if self.architecture else "")


@dataclass(frozen=True)
class Result:
    """What one requested name did in one run. A name may stand for several tests."""

    test: str
    status: Status
    headline: str = ""  # of the failure; or why tests were skipped, even if others passed
    output: str = ""
    ids: tuple[str, ...] = ()  # the runner's own names for what failed, or for the only match
    matched: int = 1  # how many tests the name stands for
    is_file: bool = False  # whether it names a file, and no test within it
    parameters: str = ""  # digests, where the id only gives their position
    whole_step: bool = False  # it is the outcome of the job's script, and not of the test alone
    skipped: int = 0  # how many of its tests were skipped, or failed as expected

    @property
    def failing(self) -> bool:
        return self.status in FAILING


@dataclass(frozen=True)
class Observation:
    """What came of a run."""

    run: Run
    seconds: float = 0
    results: tuple[Result, ...] = ()
    problem: str | None = None  # why this commit can't be judged here, such as a failed set-up
    device: Device | None = None
    command: str | None = None  # what a reproduction ran, as a person would type it
    differences: tuple[str, ...] = ()  # from the job, each as a clause
    packages: dict[str, str] = field(default_factory=dict)  # versions, by name
    hunks: tuple[Lines, ...] = ()  # all that a narrowing can choose from, when it applies none
    groups: tuple[int, ...] = ()  # for each of those, a number shared by hunks that go together
    earlier: int = 0  # how many tests come before these in the run's scope
    ran_first: tuple[str, ...] = ()  # those of them that ran, if they are few

    def result(self, test: str) -> Result:
        found = (result for result in self.results if result.test == test and not self.problem)
        return next(found, Result(test, "unfinished", self.problem or "the test never started"))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Observation:
        parts = {
            "run": Run.from_json(data["run"]),
            "results": tuple(Result(**frozen(result)) for result in data["results"]),
            "device": data["device"] and Device(**data["device"]),
            "hunks": tuple(Lines(**each) for each in data.get("hunks", ())),
        }
        return cls(**{**frozen(data), **parts})


@dataclass(frozen=True)
class Tally:
    """Runs of one test on one commit. A failure of another kind is neither."""

    passed: int = 0
    failed: int = 0

    @property
    def runs(self) -> int:
        return self.passed + self.failed


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    reasons: tuple[str, ...]  # sentences, which may quote the project's own untrusted text
    tests: tuple[str, ...] = ()  # those that the verdict is about; the counts are the first one's
    base: Tally = Tally()
    head: Tally = Tally()
    device: Device | None = None
    failure: Result | None = None  # a sample
    culprit: str | None = None
    suspects: tuple[str, ...] = ()  # when bisection could not get down to one commit
    only_on_device: bool | None = None  # None unless the CPU was tried
    reproduction: str | None = None  # only if running it bore the verdict out
    as_job: bool = False  # the runs went through the job's own script
    differences: tuple[str, ...] = ()  # from the job, for which passes here clear nobody
    lines: tuple[Lines, ...] = ()  # the smallest set of hunks that still fails
    polluter: str | None = None  # the test after which it fails
    packages: tuple[Package, ...] = ()


def _script(data: dict[str, Any]) -> JobScript | None:
    return JobScript(**data["script"]) if data.get("script") else None


def frozen(data: dict[str, Any]) -> dict[str, Any]:
    """JSON's lists as tuples."""

    def freeze(value: Any) -> Any:
        return tuple(map(freeze, value)) if isinstance(value, list) else value

    return {key: freeze(value) for key, value in data.items()}
