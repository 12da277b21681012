"""From what a job's log and reports say to its failed steps, each with all its failures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.ci.coverage import gaps_in
from bot.ci.job_names import is_chore
from bot.ci.matching import fingerprint, says_anything
from bot.ci.results import Gap, GapKind, JobFailure, StepResult
from bot.diagnosis.causes import Cause, cause_named, classify
from bot.diagnosis.grouping import group
from bot.logs.account import StepLog
from bot.logs.failure import Failure, Reading
from bot.logs.scripts import parse
from bot.logs.selection import LISTS


def failed_steps(
    readings: Sequence[Reading], names: Sequence[str] = (), rules: Sequence[Cause] = ()
) -> list[StepResult]:
    """`names` are of the steps that GitHub says have failed."""
    account = next((each.account for each in readings if each.account), None)
    logs = [step for step in account.steps if step.failed] if account else []
    logs = logs or [StepLog(names[0] if names else "", failed=True)]
    # A report does not say which step wrote it.
    chosen = [[replace(f, step=f.step or logs[0].name) for f in each.failures] for each in readings]
    found = list(_classified(chosen, rules))
    others = [failure for each in readings for failure in each.other_errors]
    by_machine = any(each.infrastructure for each in _telling(found)[:1])
    cut = any(each.notes for each in readings)

    def step(log: StepLog) -> StepResult:
        own = _telling([each for each in found if each.failure.step == log.name])
        own += _other_failures(log, own, [each for each in others if each.step == log.name], rules)
        if by_machine:  # what fails namelessly after it, fails in its wake
            own = [each for each in own if each.cause or each.failure.test]
        unread = (Gap(GapKind.PARTLY_READ),) if cut or _has_unnamed_failures(log, own) else ()
        return StepResult(log.name, tuple(own), (*gaps_in(log, own), *unread), log)

    lost = [name for name in names[1:] if name not in {log.name for log in logs}]
    return [*map(step, logs), *(_unfound(name) for name in lost if not is_chore(name))]


def is_machines(reading: Reading, rules: Sequence[Cause] = ()) -> bool:
    return any(each.infrastructure for each in _classified([reading.failures], rules))


def _has_unnamed_failures(log: StepLog, failures: Sequence[JobFailure]) -> bool:
    """With some options pytest counts more failures than it reports on."""
    counted = max((run.failures for run in log.runs), default=0)
    return counted > len(failures) and not any(each.failure.test for each in failures)


def _telling(failures: list[JobFailure]) -> list[JobFailure]:
    """Less "exit code 1" and the like, where something better is known."""
    return [each for each in failures if each.is_telling] or failures[:1]


def _classified(
    sources: Sequence[Sequence[Failure]], rules: Sequence[Cause]
) -> Iterator[JobFailure]:
    for finding in group(sources, rules):
        kinds = (cause_named(finding.cause), *(each for each in rules if each.id == finding.cause))
        may_excuse = any(kind and kind.infrastructure for kind in kinds)
        excuses: dict[tuple[str, bool], bool] = {}  # only where its evidence is beyond doubt
        for failure in finding.failures:
            error = failure.headline, bool(failure.test)
            if error not in excuses:
                excuses[error] = may_excuse and _is_machines(failure, rules)
            key = fingerprint(failure) if says_anything(failure, finding.cause) else None
            # Whichever test is running when the job's time runs out need not be the slow one.
            may_be_machine = may_excuse or failure.reader == "runner"
            yield JobFailure(failure, finding.cause, key, excuses[error], may_be_machine)


def _is_machines(failure: Failure, rules: Sequence[Cause]) -> bool:
    """A test may raise a network's error on purpose, to see how the code under it copes."""
    cause = classify(failure, rules)
    raised_by_test = bool(failure.test and cause and cause.id == "network" and cause not in rules)
    return bool(cause and cause.infrastructure and not raised_by_test)


def _other_failures(
    log: StepLog, own: Sequence[JobFailure], others: Sequence[Failure], rules: Sequence[Cause]
) -> list[JobFailure]:
    """A linter's faults are failures, and so is a step's own error. The rest may be nothing."""
    script = parse(log.script)
    if is_chore(log.name):
        return []
    if own and script.stops_at_first_failure:  # though a plugin may add a fault to pytest's report
        runs = (range(*run.lines) for run in log.runs if run.tool == "pytest")
        others = [e for lines in runs for e in others if e.reader == "lint" and e.line in lines]
    listed = [each for each in others if each.reader in LISTS and not script.tolerates_errors]
    certain = [
        each
        for each in _classified([listed or ([] if own else others[:1])], rules)
        if each.is_telling
    ]
    taken = {id(each.failure) for each in certain}
    rest = (each for each in others if id(each) not in taken)
    return [*certain, *(JobFailure(each, None, fingerprint(each), minor=True) for each in rest)]


def _unfound(name: str) -> StepResult:
    sentence = f"The step {name} failed too, and its part of the log was not found."
    failure = Failure(sentence, 0, (sentence,), step=name)
    return StepResult(name, (JobFailure(failure, None, None, minor=True),))
