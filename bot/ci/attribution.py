"""Whose a failure is. Only evidence excuses it, and only a pass without the change blames it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from bot.ci.comparison import Baseline, JobComparison
from bot.ci.errors import Match
from bot.ci.matching import match
from bot.ci.results import JobFailure, JobResult
from bot.ci.verdicts import Ground, Outcome, Verdict, Witness
from bot.logs.failure import Failure

BlamedFile = Callable[[Failure], str | None]  # the changed file that a failure runs through

_READS_A_SECRET = re.compile(
    r"environ|getenv|(?<!EOS)(?<!BOS)(?<!PAD)_(?:TOKEN|KEY|SECRET|PASSWORD)\b"
)
_LACKS_A_SECRET = re.compile(
    r"(?i)\b40[13]\b|credential|api.?key|(?:access|auth\w*|invalid|missing|no) token"
    r"|token (?:is )?required|unauthori[sz]ed|authenticat(?!\w*\()|forbidden|gated repo|\bsecret"
    r"|password(?!\w*\()|\blog(?:ged)? in\b|login (?:fail|requir)"
)
_STRONGEST_FIRST = (
    Ground.SAME_ON_BASE,
    Ground.DIFFERS_ON_BASE,
    Ground.TOO_VAGUE,
    Ground.RETRIED_ON_BASE,
)
_SAYS_NOTHING = (
    Ground.BASE_RUNNING,
    Ground.BASE_STOPPED,
    Ground.BASE_UNCLEAR,
    Ground.NOT_RUN_ON_BASE,
    Ground.MORE_SKIPPED_ON_BASE,
)


@dataclass(frozen=True)
class FailureHistory:
    """What runs other than the base's show of a job's failures, by their fingerprints."""

    # They lack the change, and passed on a re-run.
    flakes: Mapping[str, Sequence[tuple[Failure, Witness]]] = field(default_factory=dict)
    repeated: frozenset[str] = frozenset()  # an earlier attempt at this commit had these too
    outages: Mapping[str, Witness] = field(default_factory=dict)

    def flake_like(self, failure: JobFailure) -> Witness | None:
        flakes = self.flakes.get(failure.key or "", ())
        return next((at for each, at in flakes if match(failure.failure, each) is Match.SAME), None)


def attribute(
    head: JobResult,
    baselines: Sequence[Baseline] | None,
    history: FailureHistory,
    blamed_file: BlamedFile = lambda _: None,
) -> dict[JobFailure, Verdict]:
    """A verdict on each failure. `baselines` are nearest first, or None if the lookup failed."""
    comparisons = [JobComparison(head, each) for each in baselines or ()]
    blank_secrets = any(step.log and step.log.blank_secrets for step in head.steps)

    def verdict(failure: JobFailure) -> Verdict:
        if failure.infrastructure:
            return Verdict(Ground.MACHINE)
        if outage := history.outages.get(failure.key or ""):
            return Verdict(Ground.OUTAGE, outage)
        if not (failure.key or failure.test):
            return Verdict(Ground.TOO_VAGUE)
        if baselines is None:
            return Verdict(Ground.LOOKUP_FAILED)
        found = _against_base(failure, comparisons, blamed_file)
        if found.ground is not Ground.SAME_ON_BASE and (flake := history.flake_like(failure)):
            suspect = failure.key in history.repeated or blamed_file(failure.failure)
            return Verdict(Ground.FLAKY_BUT_SUSPECT if suspect else Ground.PASSED_ON_RERUN, flake)
        return unless_doubtful(found, failure) if found.outcome is Outcome.NEW else found

    def unless_doubtful(blame: Verdict, failure: JobFailure) -> Verdict:
        """The base ran at another time, and perhaps with secrets that a fork's job is not given."""
        if failure.may_be_machine:
            return replace(blame, ground=Ground.MAY_BE_MACHINE)
        if not head.had_secrets and (
            _may_need_a_secret(failure.failure)
            or (blank_secrets and not blamed_file(failure.failure))
        ):
            return replace(blame, ground=Ground.NO_SECRETS)
        return replace(blame, ground=Ground.MAYBE_HARMLESS) if failure.minor else blame

    return {failure: verdict(failure) for failure in head.failures}


def _may_need_a_secret(failure: Failure) -> bool:
    text = "\n".join((failure.headline, *failure.detail))
    return bool(_READS_A_SECRET.search(text) or _LACKS_A_SECRET.search(text))


def _against_base(
    failure: JobFailure, comparisons: Sequence[JobComparison], blamed_file: BlamedFile
) -> Verdict:
    """The nearest commit that says anything of this failure decides."""
    doubt = inherited = None
    for baseline, found in _by_commit(failure, comparisons):
        if found.ground in _SAYS_NOTHING:
            doubt = doubt or found
        elif found.ground is Ground.SAME_ON_BASE and not baseline.landed:
            inherited = inherited or replace(found, ground=Ground.AHEAD_IN_QUEUE)
        elif inherited:
            return found if found.ground is Ground.SAME_ON_BASE else inherited
        elif baseline.current:
            return found
        else:
            return _from_older(failure.failure, found, baseline, doubt, blamed_file)
    if doubt and not inherited:
        return replace(doubt, final=doubt.ground is not Ground.BASE_RUNNING)
    return inherited or Verdict(Ground.ABSENT_ON_BASE)


def _by_commit(
    failure: JobFailure, comparisons: Sequence[JobComparison]
) -> Iterator[tuple[Baseline, Verdict]]:
    """Of several runs at one commit, any that has the failure outweighs one that passed."""
    for _, runs in groupby(comparisons, key=lambda each: each.baseline.result.sha):
        found = [(each.baseline, each.verdict(failure)) for each in runs]
        yield min(found, key=lambda each: _rank(each[1].ground))


def _rank(ground: Ground) -> int:
    if ground in _STRONGEST_FIRST:
        return _STRONGEST_FIRST.index(ground)
    return len(_STRONGEST_FIRST) + (ground in _SAYS_NOTHING)


def _from_older(
    failure: Failure,
    found: Verdict,
    baseline: Baseline,
    doubt: Verdict | None,
    blamed_file: BlamedFile,
) -> Verdict:
    """Any commit since may have fixed the failure, or brought it."""
    final = not (doubt and doubt.ground is Ground.BASE_RUNNING)
    blamed = blamed_file(failure)
    own_files = {(failure.test or "").partition("::")[0], *(each.file for each in failure.frames)}
    touched = blamed in baseline.changed_since or any(
        f"/{file}".endswith(f"/{path}") or f"/{path}".endswith(f"/{file}")
        for path in baseline.changed_since
        for file in own_files
    )
    if found.ground is Ground.SAME_ON_BASE:
        ground = Ground.SAME_BEFORE_A_FIX if blamed or touched else found.ground
        return replace(found, ground=ground, final=final)
    if found.outcome is not Outcome.NEW:
        return replace(found, final=final)
    if doubt and doubt.ground is not Ground.BASE_UNCLEAR:
        return replace(doubt, final=final)
    is_tied = blamed and not touched
    return replace(found, ground=Ground.TIED_TO_DIFF if is_tied else Ground.BASE_OUTDATED)
