"""What a CI job's log says that the job ran, step by step."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ToolRun:
    """One run of a test runner or a linter."""

    tool: str
    lines: tuple[int, int]  # the first and the last, numbered as a failure's is
    failed: bool
    tests: int | None = None  # how many got a result or were deselected, if it says
    failures: int = 0  # how many of those failed, if it says
    left_out: int = 0  # how many of those were skipped or deselected
    stop: str = ""  # why it stopped with tests to go, in its own words if it had any
    tests_left: int = 0  # how many those were, if it says
    may_have_stopped: bool = False  # it ended on a failure, and does not say if tests were left
    files: tuple[str, ...] = ()  # the test files that it began
    finished_files: tuple[str, ...] = ()
    not_loaded: tuple[str, ...] = ()  # files and classes none of whose tests could start
    not_set_up: tuple[str, ...] = ()  # tests that a fixture or `setUp` kept from starting
    passed: tuple[str, ...] = ()  # of a run that stopped, those tests that it names
    skipped: tuple[str, ...] = ()  # tests, and files in which all were


@dataclass(frozen=True)
class EchoedScript:
    """What looks like the heading of a step. The runner prints those, but so can any program."""

    title: str
    text: str = ""  # none for an action
    shell: str = ""
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class StepLog:
    """One step's part of the log."""

    name: str  # as GitHub's jobs API has it if the step failed, and otherwise the heading
    heading: str = ""
    failed: bool = False
    script: str = ""  # of a `run` step, with its expressions filled in
    blank_secrets: tuple[str, ...] = ()  # variables that are named like a secret, and empty
    runs: tuple[ToolRun, ...] = ()
    commands: tuple[str, ...] = ()  # checks that `make` or `set -x` echoed, each time that it did
    closing: tuple[str, ...] = ()  # lines after its last summary that tell of another check
    inputs: tuple[str, ...] = ()  # the files named by a script that runs no known tool
    stop: str = ""  # the line with which a build tool or a harness left the rest undone
    failed_target: str = ""  # of `make`
    left_early: bool = False  # its script may exit before its tests, and none ran
    kept_going: bool = False  # a harness says that it goes on after each failure
    echoed: tuple[EchoedScript, ...] = ()  # of a failed step: from its first second to its tests


@dataclass(frozen=True)
class Checkout:
    """A commit that a job checked out: its own, another repository's, or a leftover."""

    commit: str  # abbreviated
    merged: tuple[str, str] | None = None  # a pull request's head, and the base it was merged into


@dataclass(frozen=True)
class Account:
    steps: tuple[StepLog, ...] = ()
    checkouts: tuple[Checkout, ...] = ()
    had_secrets: bool | None = None
    masks_secrets: bool = True  # false if the whole log shows that no step was given one
    packages: dict[str, str] = field(default_factory=dict)  # versions, as installers print them
    retried: tuple[str, ...] = ()  # of a job that passed, the tests that first failed in it

    @property
    def left_early(self) -> bool:
        """Whether the job's script left before its tests, and no other step ran any."""
        return any(e.left_early for e in self.steps) and not any(e.runs for e in self.steps)
