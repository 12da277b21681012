"""Whether a job that failed ran all that it runs when it is green."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from bot.ci.coverage import may_fail_fast
from bot.ci.job_names import sounds_idle
from bot.ci.results import Gap, GapKind, JobResult, StepResult
from bot.logs.account import Account, StepLog
from bot.logs.scripts import parse
from bot.logs.tools import TEST_RUNNERS

TestCounts = Mapping[str, int]  # how many test functions each of a commit's Python files defines

_PUBLISHES = re.compile(r" (?:deploy|publish|release:\w+)(?: |$)")  # as `mvn deploy` does
_NUMBER = re.compile(r"[\d.]+")


@dataclass(frozen=True)
class GreenRun:
    """The job's last pass."""

    accounts: Sequence[Account]  # of its shards
    skipped: frozenset[str]  # the steps and jobs that did not run then either
    tests: TestCounts
    checking: frozenset[str] = frozenset()  # jobs that ran a check, though named like a chore


@dataclass(frozen=True)
class _Workload:
    tools: Counter[str]
    commands: Counter[str]
    files: frozenset[str]  # as the repository names them
    tests: int
    lists_files: bool = True
    inputs: tuple[str, ...] = ()
    closing: tuple[str, ...] = ()


@dataclass(frozen=True)
class _StepCheck:
    heading: str  # of its step
    tool: str
    text: str  # empty if leaving it out leaves nothing untested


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

    skipped = green.skipped if green else frozenset()
    # Any check that is missing may be in a skipped step that holds the gate as it is.
    is_explained = any(
        gap.kind is GapKind.SKIPPED_STEP and gap.names[0] not in skipped for gap in result.gaps
    )
    in_chores = _later_checks(own, green.accounts) if green and not is_explained else None

    def settled(step: StepResult) -> StepResult:
        gaps: Iterable[Gap | None] = step.gaps
        if step.log:
            gaps = (_settled(gap, step, own, others, green, tests, paths) for gap in step.gaps)
        elif step.name in skipped:
            gaps = ()
        else:
            gaps = (in_chores if gap.kind is GapKind.UNCOMPARED else gap for gap in step.gaps)
        return replace(step, gaps=tuple(filter(None, gaps)))

    shards = (replace(each, steps=tuple(map(settled, each.steps))) for each in result.shards)
    waiting = (name for name in result.skipped_jobs if name not in skipped)
    jobs = (name for name in waiting if not sounds_idle(name) or (green and name in green.checking))
    return replace(result, shards=tuple(shards), skipped_jobs=tuple(jobs))


def runs_checks(account: Account) -> bool:
    return any(each.text for each in _checks(account.steps))


def _later_checks(own: Sequence[Account], green: Sequence[Account]) -> Gap | None:
    """What the green run checks in steps after the failed one, and a failed shard does not."""
    theirs = {tuple(_checks(each.steps)) for each in green}
    missing = set[str]()
    for account, checks in product(own, theirs):
        failed = {step.heading for step in account.steps if step.failed}
        ran = Counter(each.tool for each in _checks(account.steps) if each.heading not in failed)
        is_later = False
        for check in checks:
            if check.heading in failed:
                is_later = True
            elif ran[check.tool]:
                ran[check.tool] -= 1
            elif is_later and check.text:
                missing.add(check.text)
    return Gap(GapKind.LESS_THAN_GREEN, tuple(sorted(missing))) if missing else None


def _checks(steps: Iterable[StepLog]) -> Iterator[_StepCheck]:
    """What is certainly a check, by each step's script or else by its log."""
    for step in steps:
        known = [each for each in parse(step.script).commands if each.is_known]
        for each in known:
            text = "" if _PUBLISHES.search(each.text) else each.text
            yield _StepCheck(step.heading, each.tool.name if each.tool else "assertion", text)
        if not known:
            for tool in dict.fromkeys(run.tool for run in step.runs) or [""]:
                yield _StepCheck(step.heading, tool, tool)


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
        then = _workload(_steps(green.accounts, heading), paths, green=True)
        expected = _brought_up_to_date(then, green.tests, tests, failed)
        if len(own) != len(green.accounts):  # each shard starts the tools anew
            tools, commands = Counter(set(then.tools)), Counter(set(then.commands))
            expected = replace(expected, tools=tools, commands=commands)
        if heading is None or not (step.runs and step.runs[-1].failed):
            expected = replace(expected, closing=())  # a check among them may be what failed
    else:
        ran = _workload(_steps([*own, *others]), paths)
        known = tests if failed else {}
        expected = _Workload(Counter(), Counter(), frozenset(known), sum(known.values()))
    missing = _missing(ran, expected)
    if green and ran.tests == expected.tests and _stopped_at_last(gap, step, tests, failed):
        return missing
    if gap.kind is not GapKind.UNCOMPARED:
        stopped = gap.kind in (GapKind.STOPPED, GapKind.MACHINE)
        unrun = sorted(expected.files - ran.files) if ran.lists_files else []
        return replace(gap, names=gap.names or tuple(unrun)) if stopped else gap
    if _may_have_left_a_loop(step.log):
        return missing or gap
    ran_its_tests = failed and not _left_goal_unmade(step.log)
    return missing or (None if green or ran_its_tests or _speaks_for_itself(step.log) else gap)


def _stopped_at_last(gap: Gap, step: StepResult, tests: TestCounts, failed: set[str]) -> bool:
    """Whether the failure that a runner stopped at is the commit's last test.

    A count that equals the green run's does not show that, as parameters come and go unseen.
    """
    stopped = [run for run in step.runs if run.stop]
    uncounted = bool(stopped) and all(run.may_have_stopped for run in stopped)
    if gap.kind is not GapKind.STOPPED or not uncounted or (step.log and step.log.stop):
        return False
    last = max(tests, key=lambda path: path.split("/"), default="")
    has_parameters = any("[" in (each.test or "") for each in step.failures)
    return last in failed and tests[last] == 1 and not has_parameters


def _may_have_left_a_loop(step: StepLog) -> bool:
    """Whether a check that sums nothing up ended a loop, so that no log tells in which turn."""
    looped = (each for each in parse(step.script).checks if each.in_loop and each.ends_script)
    is_silent = any(each.tool and each.tool.is_silent for each in looped)
    return is_silent and not (step.runs or step.commands)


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


def _workload(steps: Sequence[StepLog], paths: _Paths, green: bool = False) -> _Workload:
    runs = [run for step in steps for run in step.runs]
    names = (name for run in runs for name in (*run.files, *run.not_loaded))
    testing = [run for run in runs if run.tool in TEST_RUNNERS]
    return _Workload(
        # What failed in a green job was tried again, or does not matter.
        tools=Counter(run.tool for run in runs if not (green and run.failed)),
        commands=Counter(command for step in steps for command in step.commands),
        files=frozenset(path for name in names for path in paths.find(name)),
        tests=sum(run.tests or 0 for run in runs),
        lists_files=all(run.files or run.tests == len(run.not_loaded) for run in testing),
        inputs=tuple(name for step in steps for name in step.inputs),
        closing=tuple(line for step in steps for line in step.closing),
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
    # A script may start its runner once for each file.
    gone = max(len(then.keys() - now.keys()) - len(beside - then.keys()), 0)
    tools = green.tools.copy()
    for tool in tools.keys() & {"pytest", "unittest"}:
        tools[tool] = max(tools[tool] - gone, 1)
    return replace(green, tools=tools, files=files, tests=green.tests + gained - lost)


def _missing(ran: _Workload, expected: _Workload) -> Gap | None:
    files = sorted(expected.files - ran.files) if ran.lists_files else []
    fewer = max(expected.tests - ran.tests, 0)
    # Where each file is accounted for, fewer tests are only fewer parameters.
    if ran.lists_files and not expected.tools - ran.tools and not files:
        fewer = 0
    # Files and tests say more than how often their runner was started.
    told = TEST_RUNNERS if files or fewer or (ran.lists_files and ran.files) else ()
    tools = Counter({tool: 1 if tool in told else runs for tool, runs in expected.tools.items()})
    unrun = (*_unrun(ran.commands, expected.commands), *_unrun(ran.tools, tools))
    names = tuple(dict.fromkeys([*files, *unrun, *_later_inputs(ran, expected)]))
    if names or fewer:
        return Gap(GapKind.LESS_THAN_GREEN, names, fewer)
    unsaid = _unsaid(ran, expected)
    return Gap(GapKind.LESS_THAN_GREEN, quote=unsaid[0]) if unsaid else None


def _unrun(ran: Counter[str], expected: Counter[str]) -> Iterator[str]:
    for name, runs in sorted(expected.items()):
        if not ran[name]:
            yield name
        else:
            yield from (f"{name} (run {n + 1} of {runs})" for n in range(ran[name], runs))


def _unsaid(ran: _Workload, expected: _Workload) -> list[str]:
    """The green run's closing lines that this one lacks, whatever their numbers."""
    said = {_NUMBER.sub("", line) for line in ran.closing}
    return [line for line in expected.closing if _NUMBER.sub("", line) not in said]


def _later_inputs(ran: _Workload, expected: _Workload) -> list[str]:
    """A script that names each file as it goes has stopped if it never names the last ones."""
    named, left = set(ran.inputs), list[str]()
    for name in reversed(expected.inputs):
        if name in named:
            kind = posixpath.splitext(name)[1]
            return [each for each in reversed(left) if each.endswith(kind)]
        left.append(name)
    return []
