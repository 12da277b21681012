"""The runs that a patch must pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..model import MAX_TESTS, Device, Observation, Result, Run, Variant, frozen

Observe = Callable[[Run], Observation]

_RAN = ("passed", "failed", "skipped")


@dataclass(frozen=True)
class Trial:
    head: str
    patch: str
    runs: tuple[Run, ...]  # at head; each of their tests fails there
    passes: int  # in a row, of each
    device: Device  # on which they failed
    guarded: tuple[str, ...] = ()  # those that a capability check should skip instead
    files: tuple[str, ...] = ()  # the tests' own
    other_files: tuple[str, ...] = ()  # that the patch may affect; they need not finish in time
    audited: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()  # that the audit simulates

    @property
    def variant(self) -> Variant:
        return Variant(patch=self.patch)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Trial:
        runs = tuple(map(Run.from_json, data["runs"]))
        return cls(**{**frozen(data), "runs": runs, "device": Device(**data["device"])})


@dataclass(frozen=True)
class TrialOutcome:
    refusal: str | None = None  # a sentence
    failures: tuple[Result, ...] = ()  # with the patch
    files: tuple[str, ...] = ()  # that ran to their end with no new failure
    still_failing: tuple[str, ...] = ()  # in those, as at head


class _Refused(Exception):
    def __init__(self, reason: str, *failures: Result) -> None:
        self.outcome = TrialOutcome(reason, failures)


def try_patch(trial: Trial, observe: Observe) -> TrialOutcome:
    """What is likeliest to fail goes first, so that a bad patch costs one build and one run."""
    try:
        _check_passes(trial, observe)
        outcome = _check_files(trial, observe)
        _check_machine(trial, observe)
    except _Refused as refused:
        return refused.outcome
    return outcome


def _check_passes(trial: Trial, observe: Observe) -> None:
    for _ in range(trial.passes):
        for run in trial.runs:
            seen = observe(replace(run, variant=trial.variant))
            if seen.problem:
                raise _Refused(f"It could not be tested. {seen.problem}")
            results = [seen.result(test) for test in run.tests]
            if failures := [each for each in results if each.failing]:
                first = failures[0]
                raise _Refused(f"`{first.test}` fails with it: `{first.headline}`.", *failures)
            for each in results:
                if each.test in trial.guarded and each.status != "skipped":
                    raise _Refused(f"The check does not skip `{each.test}` here.")
                if each.test not in trial.guarded and each.status != "passed":
                    state = each.status + (f" ({each.headline})" if each.headline else "")
                    raise _Refused(f"With it, `{each.test}` is {state}, which is no pass.")


def _check_files(trial: Trial, observe: Observe) -> TrialOutcome:
    if not trial.files:
        return TrialOutcome()
    files = (*trial.files, *trial.other_files)
    first = trial.runs[0]  # only a doctest's own name has its file's doctests collected
    names = tuple(dict.fromkeys((*files, first.tests[0])))[:MAX_TESTS]
    run = Run("neighbours", trial.head, names, as_job=first.as_job)
    after = observe(replace(run, variant=trial.variant))
    is_clean = not any(each.failing or each.skipped for each in after.results)
    before = after if is_clean else observe(run)
    checked: list[Result] = []
    for file in files:
        new, old = after.result(file), before.result(file)
        _check_no_worse(trial, new, old)
        if new.status in _RAN and len(new.ids) < MAX_TESTS:
            checked.append(new)
        elif file in trial.files:
            why = "too many of its tests fail" if new.status == "failed" else new.headline
            raise _Refused(f"`{file}` could not be run in full with it: {why or new.status}.")
    still_failing = tuple(test for each in checked if each.failing for test in each.ids)
    return TrialOutcome(files=tuple(each.test for each in checked), still_failing=still_failing)


def _check_no_worse(trial: Trial, new: Result, old: Result) -> None:
    mended = {test for run in trial.runs for test in run.tests}
    excused = set(old.ids) - mended if old.failing else set()
    if new.failing and (broken := [test for test in new.ids if test not in excused]):
        error = f": `{new.headline}`" if len(new.ids) == 1 else ""
        raise _Refused(f"With it, `{broken[0]}` newly fails{error}.", replace(new, test=broken[0]))
    more = new.skipped - old.skipped - sum(test in old.ids for test in trial.guarded)
    if more > 0 and old.status in _RAN:
        raise _Refused(f"It skips {more} more of the tests in `{new.test}`.")


def _check_machine(trial: Trial, observe: Observe) -> None:
    """Another of a runner's machines may have taken this, on which any patch would pass."""
    if trial.device.kind != "cpu":
        seen = observe(Run("device", trial.head))
        here, there = seen.device, trial.device
        if not here or (here.kind, here.architecture) != (there.kind, there.architecture):
            raise _Refused(f"The tests failed on {there}, but this ran on {here or 'no device'}.")
    for run in trial.runs:
        unseen, tries = set(run.tests), 0
        while unseen and tries < trial.passes:
            unseen -= {each.test for each in observe(run).results if each.failing}
            tries += 1
        if unseen:
            raise _Refused(f"This time `{min(unseen)}` did not fail without it either.")
