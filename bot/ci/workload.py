"""Whether a job that failed ran all that it runs when it is green."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.ci.coverage import may_fail_fast
from bot.ci.results import Gap, GapKind, JobResult, StepResult
from bot.logs.account import Account, StepLog
from bot.logs.scripts import parse
from bot.logs.tools import TEST_RUNNERS

TestCounts = Mapping[str, int]  # how many test functions each of a commit's Python files defines


@dataclass(frozen=True)
class GreenRun:
    """The job's last pass."""

    accounts: Sequence[Account]  # of its shards
    skipped: frozenset[str]  # the steps and jobs that did not run then either
    tests: TestCounts


@dataclass(frozen=True)
class _Workload:
    tools: Counter[str]
    commands: frozenset[str]
    files: frozenset[str]  # as the repository names them
    tests: int
    lists_files: bool = True
    inputs: tuple[str, ...] = ()


class _Paths:
    """Finds a file of the repository by a log's name for it, or for a test in it."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem = defaultdict(list)
        for path in paths:
            self._by_stem[posixpath.basename(path).removesuffix(".py")].append(path)

    def find(self, name: str) -> list[str]:
        file = name.partition("[")[0].partition("::")[0].removeprefix("./")
        if not file.endswith(".py"):
            return [path for word in file.split(".") for path in self._by_stem.get(word, ())]
        namesakes = self._by_stem.get(posixpath.basename(file).removesuffix(".py"), ())
        return [path for path in namesakes if f"/{path}".endswith(f"/{file}")]


def compared(
    result: JobResult, tests: TestCounts, green: GreenRun | None, others: Sequence[Account] = ()
) -> JobResult:
    """The result with its gaps settled and named, as far as the evidence allows.

    `tests` are the tested commit's. With no green run they are all that there is to go by, and
    those that the run's `others` jobs ran on the same hardware are not missing.
    """
    own = [shard.account for shard in result.shards if shard.account]
    paths = _Paths(tests)

    def settled(step: StepResult) -> StepResult:
        gaps: Iterable[Gap | None] = step.gaps
        if step.log:
            gaps = (_settled(gap, step, own, others, green, tests, paths) for gap in step.gaps)
        elif green and step.name in green.skipped:
            gaps = ()
        return replace(step, gaps=tuple(filter(None, gaps)))

    shards = (replace(each, steps=tuple(map(settled, each.steps))) for each in result.shards)
    jobs = (name for name in result.skipped_jobs if not (green and name in green.skipped))
    return replace(result, shards=tuple(shards), skipped_jobs=tuple(jobs))


def _settled(
    gap: Gap,
    step: StepResult,
    own: Sequence[Account],
    others: Sequence[Account],
    green: GreenRun | None,
    tests: TestCounts,
    paths: _Paths,
) -> Gap | None:
    assert step.log
    failed = {path for each in step.failures if each.test for path in paths.find(each.test)}
    if green:
        theirs = _steps(green.accounts)
        # The steps around it are GitHub's to tell of, if this one can be told apart.
        heading = step.log.heading if any(s.heading == step.log.heading for s in theirs) else None
        ran = _workload(_steps(own, heading), paths)
        expected = _brought_up_to_date(
            _workload(_steps(green.accounts, heading), paths), green.tests, tests, failed
        )
    else:
        ran = _workload(_steps([*own, *others]), paths)
        known = tests if failed else {}
        expected = _Workload(Counter(), frozenset(), frozenset(known), sum(known.values()))
    missing = _missing(ran, expected)
    if green and ran.tests == expected.tests and _may_have_been_last(gap, step.log):
        return missing
    if gap.kind is not GapKind.UNCOMPARED:
        stopped = gap.kind in (GapKind.STOPPED, GapKind.MACHINE)
        unrun = sorted(expected.files - ran.files) if ran.lists_files else []
        return replace(gap, names=gap.names or tuple(unrun)) if stopped else gap
    ran_its_tests = failed and not _left_goal_unmade(step.log)
    return missing or (None if green or ran_its_tests or _speaks_for_itself(step.log) else gap)


def _may_have_been_last(gap: Gap, step: StepLog) -> bool:
    """Whether the failure that a runner stopped at may have been its last test."""
    stopped = [run for run in step.runs if run.stop]
    uncounted = bool(stopped) and all(run.may_have_stopped for run in stopped)
    return gap.kind is GapKind.STOPPED and uncounted and not step.stop


def _left_goal_unmade(step: StepLog) -> bool:
    """Whether `make` failed on the way to its goal, which may need more than that target."""
    makes = [each.text.split() for each in parse(step.script).checks if each.is_make]
    return bool(step.failed_target) and any(_goal(words) != step.failed_target for words in makes)


def _goal(words: Sequence[str]) -> str | None:
    return next(
        (each for each in reversed(words[1:]) if each[0].isalpha() and "=" not in each), None
    )


def _speaks_for_itself(step: StepLog) -> bool:
    """Whether nothing suggests that the step does more than its log shows."""
    script = parse(step.script)
    hides_more = script.loops or any(check.is_wrapper for check in script.checks)
    return not (hides_more or may_fail_fast(script, step.runs))


def _steps(accounts: Iterable[Account], heading: str | None = None) -> list[StepLog]:
    return [step for each in accounts for step in each.steps if heading in (None, step.heading)]


def _workload(steps: Sequence[StepLog], paths: _Paths) -> _Workload:
    runs = [run for step in steps for run in step.runs]
    names = (name for run in runs for name in (*run.files, *run.not_loaded))
    testing = [run for run in runs if run.tool in TEST_RUNNERS]
    return _Workload(
        tools=Counter(run.tool for run in runs),
        commands=frozenset(command for step in steps for command in step.commands),
        files=frozenset(path for name in names for path in paths.find(name)),
        tests=sum(run.tests or 0 for run in runs),
        lists_files=all(run.files or run.tests == len(run.not_loaded) for run in testing),
        inputs=tuple(name for step in steps for name in step.inputs),
    )


def _brought_up_to_date(
    green: _Workload, then: TestCounts, now: TestCounts, failed: set[str]
) -> _Workload:
    """Tests that have come since are expected if they lie beside those that the job runs."""
    folders = {posixpath.dirname(path) for path in (*green.files, *failed)}
    beside = {path for path in now if posixpath.dirname(path) in folders}
    gained = sum(max(now[path] - then.get(path, 0), 0) for path in beside)
    lost = sum(max(count - now.get(path, 0), 0) for path, count in then.items())
    files = green.files | (beside - then.keys())
    return replace(green, files=files, tests=green.tests + gained - lost)


def _missing(ran: _Workload, expected: _Workload) -> Gap | None:
    tools = [tool for tool in expected.tools if tool not in ran.tools]
    files = sorted(expected.files - ran.files) if ran.lists_files else []
    scripts = sorted(expected.commands - ran.commands)
    fewer = max(expected.tests - ran.tests, 0)
    # Where each file is accounted for, fewer tests are only fewer parameters.
    if ran.lists_files and not expected.tools - ran.tools and not files:
        fewer = 0
    names = tuple(dict.fromkeys([*files, *scripts, *tools, *_later_inputs(ran, expected)]))
    return Gap(GapKind.LESS_THAN_GREEN, names, fewer) if names or fewer else None


def _later_inputs(ran: _Workload, expected: _Workload) -> list[str]:
    """A script that names each file as it goes has stopped if it never names the last ones."""
    named, left = set(ran.inputs), list[str]()
    for name in reversed(expected.inputs):
        if name in named:
            kind = posixpath.splitext(name)[1]
            return [each for each in reversed(left) if each.endswith(kind)]
        left.append(name)
    return []
