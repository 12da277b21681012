"""The verdict `environment`: the same commit passed with other packages."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ..model import BLAMING, Conclusion, Observation, Request, Run, Variant
from ..packages import differing

Compare = Callable[[Request, Sequence[Observation]], "Run | Conclusion"]

_OLD = "the base's packages"  # stands for a commit, in a comparison that has only one


def by_logs(request: Request, conclusion: Conclusion, here: Mapping[str, str]) -> Conclusion:
    """From the versions in CI's last green log and its red one. `here` are those of our runs."""
    if conclusion.verdict == "regression" or not request.packages:
        return conclusion
    conclusion = replace(conclusion, packages=request.packages)
    # One that our runs had in its old version can't be why they failed.
    moved = tuple(each for each in request.packages if here.get(each.name) != each.base)
    if (
        conclusion.verdict != "pre-existing"
        or request.base not in request.passed_in_ci
        or not moved
    ):
        return conclusion
    if request.explains(request.packages):
        reason = (
            "The base passed in CI with other packages, and the change edits what is installed."
        )
        return replace(conclusion, verdict="inconclusive", reasons=(*conclusion.reasons, reason))
    reasons = (*conclusion.reasons, "The base passed in CI before, with other packages.")
    return replace(conclusion, verdict="environment", packages=moved, reasons=reasons)


def by_runs(
    request: Request, observations: Sequence[Observation], compare: Compare
) -> Run | Conclusion:
    """With two interpreters. Each comparison changes the commit or the packages, and never both."""
    old = [seen for seen in observations if seen.run.variant.base_python]
    new = [seen for seen in observations if not seen.run.variant.base_python]
    if not old:
        return Run("device", request.head, variant=Variant(base_python=True))
    if old[0].problem:
        return Conclusion("inconclusive", (f"With the base's Python: {old[0].problem}",))
    step = _by_runs(request, old, new, compare)
    if isinstance(step, Run):
        return step
    packages = differing(old[0].packages, new[0].packages) if new else ()
    if step.verdict == "environment" and not packages:
        step = replace(step, reasons=(*step.reasons, "They differ, but not in any version."))
    return replace(step, packages=packages)


def _by_runs(
    request: Request, old: list[Observation], new: list[Observation], compare: Compare
) -> Run | Conclusion:
    if request.base == request.head:
        return _across(request, request.head, old, new, compare)
    usual = compare(request, new)
    if (
        isinstance(usual, Run)
        or usual.verdict in BLAMING
        or not (usual.head.failed and usual.failure)
    ):
        return usual
    at_head = [e for e in new if (e.run.purpose, e.run.commit) == ("compare", request.head)]
    failures = {
        each.test: each.headline
        for seen in at_head
        for each in seen.results
        if each.failing and each.matched == 1
    }
    failures = failures or dict.fromkeys(usual.tests, usual.failure.headline)
    request = replace(
        request, tests=tuple(failures), headline=usual.failure.headline, headlines=failures
    )
    moved = _across(request, request.head, old, new, compare)
    if isinstance(moved, Run):
        return moved
    # The packages may explain some tests, and the change others.
    explained = moved.tests if moved.verdict == "environment" else ()
    if rest := tuple(test for test in request.tests if test not in explained):
        with_old = compare(replace(request, tests=rest), old)
        if isinstance(with_old, Run):
            return replace(with_old, variant=replace(with_old.variant, base_python=True))
        if with_old.verdict in BLAMING:
            reason = "Both ran with the base's packages."
            return replace(with_old, reasons=(*with_old.reasons, reason))
    if explained:
        return moved
    at_base = _across(request, request.base, old, new, compare)
    if isinstance(at_base, Run):
        return at_base
    return (
        replace(at_base, reproduction=usual.reproduction)
        if at_base.verdict == "environment"
        else usual
    )


def _across(
    request: Request, commit: str, old: list[Observation], new: list[Observation], compare: Compare
) -> Run | Conclusion:
    """Compare one commit with itself, under the base's packages and under head's."""
    before = [
        replace(seen, run=replace(seen.run, commit=_OLD))
        for seen in old
        if (seen.run.commit, seen.run.purpose) == (commit, "compare")
    ]
    now = [seen for seen in new if seen.run.commit == commit or seen.run.purpose == "device"]
    alone = replace(request, base=_OLD, head=commit, commits=(), renames=(), edited_tests=())
    step = compare(replace(alone, narrow="no", keep_tests=False), [*now, *before])
    if isinstance(step, Run):
        keep_tests = request.keep_tests and commit != request.head
        variant = Variant(step.commit == _OLD, request.head if keep_tests else "", keep_tests)
        return replace(step, commit=commit, variant=variant)
    if step.verdict not in BLAMING:
        return step
    if not step.base.passed:
        reason = "The test does not run with the base's packages."
        return replace(step, verdict="inconclusive", reasons=(reason,))
    reason = (
        f"At {commit[:7]}, {step.head.failed}/{step.head.runs} runs fail with head's packages, "
        f"and {step.base.passed}/{step.base.runs} pass with the base's."
    )
    return replace(step, verdict="environment", reasons=(reason, *step.reasons[1:]))
