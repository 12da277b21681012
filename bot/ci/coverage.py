"""Whether a step that failed still ran all its checks, by its own log and script."""

import re
from collections.abc import Iterator, Sequence

from bot.ci.job_names import is_chore
from bot.ci.results import Gap, GapKind, JobFailure
from bot.logs.account import StepLog, ToolRun
from bot.logs.readers.compilers import is_link_error
from bot.logs.scripts import Script, ShellCommand, parse
from bot.logs.selection import LISTS

# What these report ends the program, unless a test runner goes on to sum up.
_FATAL_READERS = (
    *("python", "pytest", "runner", "run_test", "native", "sanitizer"),
    *("installer", "cmake", "rust", "node", "gtest", "gradle", "maven"),
)
_FATAL_CAUSES = (
    *("build-error", "dependency", "import-error"),
    *("crash", "timeout", "host-out-of-memory"),
)
_MAY_RUN_TESTS = re.compile(r"test|check")


def gaps_in(step: StepLog, failures: Sequence[JobFailure]) -> tuple[Gap, ...]:
    """`UNCOMPARED` where only a green run of the job can show whether anything is missing."""
    if _only_handles_results(step):
        return ()
    failures = [each for each in failures if not each.minor]
    not_loaded = tuple(name for run in step.runs for name in run.not_loaded)
    # One test's broken fixture is a failure like any other. One that many share hides them all.
    not_set_up = tuple(name for run in step.runs for name in run.not_set_up)
    not_loaded += not_set_up if len(not_set_up) > 1 else ()
    stop = next(_stops(step, failures), None)
    partly = Gap(GapKind.NOT_LOADED, not_loaded) if not_loaded else None
    return tuple(filter(None, (stop, partly)))


def _only_handles_results(step: StepLog) -> bool:
    is_clean_up = step.name.startswith("Post ") and not step.script  # an action's own
    checks = step.runs or any(each.tool for each in parse(step.script).checks)
    return (is_chore(step.name) or is_clean_up) and not checks


def _stops(step: StepLog, failures: Sequence[JobFailure]) -> Iterator[Gap]:
    script = parse(step.script)
    unreached = _unreached(script, step.runs, any(each.failure.test for each in failures))
    # What fails after the last check, such as an upload, keeps nothing from running.
    outside = [each for each in failures if not _is_summed_up(each, step.runs)]
    cut_short = [] if unreached == () else outside
    machine = [e for e in failures if e.infrastructure and (e.failure.test or e in cut_short)]
    if machine:
        yield Gap(GapKind.MACHINE, tuple(filter(None, (each.failure.test for each in machine))))
    for run in (each for each in step.runs if each.stop):
        yield Gap(GapKind.STOPPED, tests=run.tests_left, quote=run.stop)
    if step.stop:
        yield Gap(GapKind.STOPPED, quote=step.stop)
    if step.kept_going:
        return
    if any(map(_is_fatal, cut_short)):
        began = any(each.failure.test for each in cut_short)  # the command that it died in
        yield Gap(GapKind.STOPPED, tuple(each.text for each in (unreached or ())[began:]))
    later = [each.text for each in (*(unreached or ()), *_cut_off(script, step.runs, failures))]
    if unreached == () and _never_linked(script, step.runs, failures):
        later.insert(0, "ld")
    if later:
        yield Gap(GapKind.LATER_COMMANDS, tuple(dict.fromkeys(later)))
    if unreached is None or may_fail_fast(script, step.runs):
        yield Gap(GapKind.UNCOMPARED)


def may_fail_fast(script: Script, runs: Sequence[ToolRun]) -> bool:
    """Whether a runner that failed may have stopped there, without saying so."""
    if any(check.fails_fast for check in script.checks):
        return any(run.failed and (run.may_have_stopped or run.tool != "unittest") for run in runs)
    in_sight = any(check.tool and check.tool.name == "unittest" for check in script.checks)
    return any(run.may_have_stopped and not (run.tool == "unittest" and in_sight) for run in runs)


def _is_summed_up(failure: JobFailure, runs: Sequence[ToolRun]) -> bool:
    return failure.failure.reader == "junit" or any(
        failure.failure.line <= run.lines[1] for run in runs
    )


def _is_fatal(failure: JobFailure) -> bool:
    return failure.failure.reader in _FATAL_READERS or failure.cause in _FATAL_CAUSES


def _unreached(
    script: Script, runs: Sequence[ToolRun], tests_failed: bool
) -> tuple[ShellCommand, ...] | None:
    """The checks that the script may never have come to. None if it does not show."""
    if not script.checks or script.loops:
        return None
    reached, last_run = _progress(script, runs)
    rest = script.checks[reached:]
    if _is_ambiguous(script.checks[:reached]):
        return None
    if not rest or (last_run and last_run.failed and not script.handles_errors):
        return rest
    if unheard := tuple(each for each in rest if each.runs_tests):
        return unheard
    if len(rest) == 1 and rest[0].tool and not script.handles_errors:
        return ()  # a linter or a compiler, which is what failed
    if script.handles_errors:
        return tuple(each for each in rest if each.tool and not each.tool.is_silent) or None
    testing = [place for place, each in enumerate(rest) if _MAY_RUN_TESTS.search(each.text)]
    return rest[(testing or [len(rest)])[0] + 1 if tests_failed else 1 :] or None


def _cut_off(
    script: Script, runs: Sequence[ToolRun], failures: Sequence[JobFailure]
) -> list[ShellCommand]:
    """The known checks after the failure that ended the script, however it goes on from there."""
    reached, last_run = _progress(script, runs)
    if not (last_run and last_run.failed) or _is_ambiguous(script.checks[:reached]):
        by_a_check = any(each.failure.test or each.failure.reader in LISTS for each in failures)
        reached = len(script.checks) if by_a_check else 0  # the last, at the latest
    if not reached or not (failed := script.checks[reached - 1]).ends_script:
        return []
    place = next(at for at, each in enumerate(script.commands) if each is failed)
    heard = {run.tool for run in runs}
    known = (each for each in script.commands[place + 1 :] if each.is_known)
    return [each for each in known if not (each.tool and each.tool.name in heard)]


def _never_linked(script: Script, runs: Sequence[ToolRun], failures: Sequence[JobFailure]) -> bool:
    """Whether a command that compiles and links failed at the first."""
    errors = (each.failure for each in failures if each.failure.reader == "compiler")
    compiling = any(not is_link_error(each.headline) for each in errors)
    return compiling and script.checks[-1].links and not any(run.failed for run in runs)


def _progress(script: Script, runs: Sequence[ToolRun]) -> tuple[int, ToolRun | None]:
    """How many of the script's checks have begun by the summaries in the log, and the last one."""
    reached, last_run, unclaimed = 0, None, list(runs)
    for place, check in enumerate(script.checks, 1):
        if check.tool and (own := [run for run in unclaimed if run.tool == check.tool.name]):
            own = own if check.tool.sums_up_each_part or check.in_loop else own[:1]
            reached, last_run = place, max(own, key=lambda run: run.failed)
            unclaimed = [run for run in unclaimed if run not in own]
    return reached, last_run


def _is_ambiguous(checks: Sequence[ShellCommand]) -> bool:
    """Whether a summary that was put down to one of these may be another's."""
    return any(not each.tool and _MAY_RUN_TESTS.search(each.text) for each in checks)
