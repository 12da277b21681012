"""The plain data that passes between the decision, a back end and the probe. All of it is JSON."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal[
    "regression",
    "new-test-fails",
    "needs-device",
    "inconclusive",
    "flaky",
    "pre-existing",
    "fixed",
    "not-reproduced",
]
DeviceKind = Literal["cpu", "cuda", "rocm", "xpu", "mps"]
Framework = Literal["pytest", "unittest", "cargo", "ctest", "gtest", "maven"]
Purpose = Literal["device", "discover", "compare", "bisect", "former", "cpu", "reproduce"]
# What runs: just the tests, their whole files in order, or only the import of those files.
Scope = Literal["alone", "file", "import"]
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

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Request:
        return cls(**_frozen(data))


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

    @property
    def runs_python(self) -> bool:
        return not self.command and self.framework in (None, "pytest", "unittest")

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Recipe:
        return cls(**_frozen(data))


@dataclass(frozen=True)
class Run:
    """One thing for a back end to do."""

    purpose: Purpose
    commit: str
    tests: tuple[str, ...] = ()
    scope: Scope = "alone"

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Run:
        return cls(**_frozen(data))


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

    def result(self, test: str) -> Result:
        found = (result for result in self.results if result.test == test and not self.problem)
        return next(found, Result(test, "unfinished", self.problem or "the test never started"))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Observation:
        parts = {
            "run": Run.from_json(data["run"]),
            "results": tuple(Result(**_frozen(result)) for result in data["results"]),
            "device": data["device"] and Device(**data["device"]),
        }
        return cls(**{**data, **parts})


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


def _frozen(data: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}
