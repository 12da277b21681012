"""The latest that is known of a failure, which may have overtaken what its log said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.ci.job_keys import JobKey
from bot.ci.matching import stable_id
from bot.ci.verdicts import Outcome
from bot.confirm.judge import Confirmation
from bot.confirm.naming import same_test
from bot.history.summary import CommitSummary
from bot.logs.failure import Failure
from bot.store import breakages
from bot.store.experiments import Experiment
from bot.store.failures import FailureRecord
from bot.store.reports import confirmations
from bot.store.reports.failures import Stored
from bot.trunk.breakage import Breakage
from handlers.web.dashboard.breakages import with_pulls
from handlers.web.dashboard.visit import Visit

_NO_VERDICT = ("needs-device", "inconclusive")
_OLDER = ("broken-by", "alike", "pre-existing", Outcome.BROKEN_ON_TRUNK)


@dataclass(frozen=True)
class KnownFailure:
    id: int
    record: FailureRecord
    verdict: str  # an outcome, a confirmation's verdict, or a key of the template's `PROVEN`
    confirmation: Confirmation | None = None  # that says so
    breakage: Breakage | None = None  # that it is part of
    culprit: CommitSummary | None = None  # if that is another commit

    @property
    def is_inherited(self) -> bool:
        """It failed at a landed commit that is not to blame, whose author should be left alone."""
        return self.record.on_branch and self.is_older

    @property
    def is_older(self) -> bool:
        """Whether the failure was there before this change."""
        return self.verdict in _OLDER


def with_knowledge(visit: Visit, rows: Sequence[Stored]) -> list[KnownFailure]:
    database, repo = visit.database_in_force, visit.repo
    rows = _with_true_pulls(visit, rows)
    tested = confirmations.at_commits(database, repo, {e.record.sha for e in rows if e.record.test})
    broken = breakages.at_commits(
        database, repo, {e.record.sha for e in rows if e.record.on_branch}
    )
    known = [
        _known(row, tested.get(row.record.sha, ()), broken.get(row.record.sha, ())) for row in rows
    ]
    culprits = with_pulls(visit, [each.culprit for each in known if each.culprit])
    named = {each.sha: each for each in culprits}
    return [replace(e, culprit=named[e.culprit.sha]) if e.culprit else e for e in known]


def _with_true_pulls(visit: Visit, rows: Sequence[Stored]) -> list[Stored]:
    """A failure on a branch was stored with whatever number its commit's subject had."""
    shas = {each.record.sha for each in rows if each.record.on_branch}
    commits = with_pulls(visit, [visit.commits[sha] for sha in shas if sha in visit.commits])
    pulls = {each.sha: each.pull for each in commits}
    return [
        replace(row, record=replace(row.record, pull=pulls[row.record.sha]))
        if row.record.on_branch and row.record.sha in pulls
        else row
        for row in rows
    ]


def _known(
    row: Stored, experiments: Sequence[Experiment], at_commit: Sequence[Breakage]
) -> KnownFailure:
    failure = row.record
    in_job = [each for each in at_commit if _is_in_job_of(failure, each)]
    followed = next((e for e in in_job if _is_same(failure, e.finding.failures[0])), None)
    alike = (e for e in in_job if any(_is_same(failure, other) for other in e.finding.failures))
    breakage = followed or next(alike, None)
    known = KnownFailure(row.id, failure, failure.outcome, breakage=breakage)
    if failure.cured or (failure.outcome == Outcome.FLAKY and not failure.fingerprint):
        return replace(known, breakage=None)  # it passed at this very commit
    if followed and followed.culprit:
        return _blamed(known, _culprit_of(followed))
    for result in _verdicts(failure, experiments):
        if found := _in_the_light_of(replace(known, confirmation=result), result):
            return found
    if breakage and breakage.culprit and not _is_its_own(failure, _culprit_of(breakage)):
        return replace(known, verdict="alike", culprit=_culprit_of(breakage))
    return replace(known, verdict="flaky") if followed and followed.flaky else known


def _culprit_of(breakage: Breakage) -> CommitSummary:
    return next(iter(breakage.suspects), None) or CommitSummary(breakage.culprit or "", "", "", 0)


def _verdicts(failure: FailureRecord, experiments: Sequence[Experiment]) -> list[Confirmation]:
    """Newest first, but those from the failure's own kind of device before the rest."""
    results = (each.confirmation for each in experiments if confirmations.tested(each, failure))
    about_it = [
        result
        for result in results
        if result
        and result.verdict not in _NO_VERDICT
        and any(same_test(failure.test or "", test) for test in result.tests)
    ]
    device = (failure.device or "").lower()
    return sorted(about_it, key=lambda each: not (each.device and each.device.kind == device))


def _in_the_light_of(known: KnownFailure, result: Confirmation) -> KnownFailure | None:
    """None if it says nothing of the failure's commit."""
    failure, commits = known.record, result.request.commits
    if not result.blames:
        return (
            replace(known, verdict=result.verdict) if failure.sha == result.request.head else None
        )
    if not failure.on_branch or commits == (failure.sha,):
        return replace(known, verdict="confirmed") if failure.sha == result.request.head else None
    if result.culprit in commits and failure.sha in commits[commits.index(result.culprit) :]:
        return _blamed(known, CommitSummary(result.culprit, "", "", 0))
    is_suspect = not result.culprit and failure.sha in (result.suspects or commits)
    return replace(known, verdict="suspect") if is_suspect else None


def _blamed(known: KnownFailure, culprit: CommitSummary) -> KnownFailure:
    if _is_its_own(known.record, culprit):
        return replace(known, verdict="confirmed")
    return replace(known, verdict="broken-by", culprit=culprit)


def _is_its_own(failure: FailureRecord, culprit: CommitSummary) -> bool:
    return culprit.sha == failure.sha or (culprit.is_pull_certain and culprit.pull == failure.pull)


def _is_in_job_of(failure: FailureRecord, breakage: Breakage) -> bool:
    key = JobKey.of(0, failure.job_name, failure.labels.split("\n"))
    spots = (spot.last for spot in breakage.spots)
    return failure.on_branch and any(e.is_of(replace(key, workflow=e.workflow)) for e in spots)


def _is_same(failure: FailureRecord, other: Failure) -> bool:
    if other.test and failure.test:
        return stable_id(other.test) == stable_id(failure.test)
    return not (other.test or failure.test) and other.headline == failure.headline
