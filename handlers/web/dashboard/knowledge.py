"""The latest that is known of a failure, which may have overtaken what its log said."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.ci.job_keys import JobKey
from bot.ci.matching import stable_id
from bot.ci.verdicts import Outcome
from bot.confirm.judge import Confirmation
from bot.confirm.naming import same_test
from bot.history.summary import CommitSummary
from bot.store import breakages
from bot.store.experiments import Experiment
from bot.store.failures import FailureRecord
from bot.store.reports import confirmations
from bot.store.reports.failures import Stored
from bot.trunk.breakage import Breakage
from handlers.web.dashboard.breakages import with_pulls
from handlers.web.dashboard.visit import Visit

_NO_VERDICT = ("needs-device", "inconclusive")


@dataclass(frozen=True)
class KnownFailure:
    id: int
    record: FailureRecord
    verdict: str  # an outcome, a confirmation's verdict, "confirmed", "broken-by" or "suspect"
    confirmation: Confirmation | None = None  # that says so
    breakage: Breakage | None = None  # that it is part of
    culprit: CommitSummary | None = None  # if that is another commit

    @property
    def is_inherited(self) -> bool:
        """It failed at a landed commit that is not to blame, whose author should be left alone."""
        cleared = ("broken-by", "pre-existing", Outcome.BROKEN_ON_TRUNK)
        return self.record.on_branch and self.verdict in cleared


def with_knowledge(visit: Visit, rows: Sequence[Stored]) -> list[KnownFailure]:
    database, repo = visit.database_in_force, visit.repo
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


def _known(
    row: Stored, experiments: Sequence[Experiment], at_commit: Sequence[Breakage]
) -> KnownFailure:
    failure = row.record
    breakage = next((each for each in at_commit if _is_part_of(failure, each)), None)
    known = KnownFailure(row.id, failure, failure.outcome, breakage=breakage)
    if failure.cured or (failure.outcome == Outcome.FLAKY and not failure.fingerprint):
        return replace(known, breakage=None)  # it passed at this very commit
    if breakage and breakage.culprit:
        culprit = next(iter(breakage.suspects), None) or CommitSummary(breakage.culprit, "", "", 0)
        return _blamed(known, culprit)
    for result in _verdicts(failure, experiments):
        if found := _in_the_light_of(replace(known, confirmation=result), result):
            return found
    return replace(known, verdict="flaky") if breakage and breakage.flaky else known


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
    if culprit.sha == known.record.sha:
        return replace(known, verdict="confirmed")
    return replace(known, verdict="broken-by", culprit=culprit)


def _is_part_of(failure: FailureRecord, breakage: Breakage) -> bool:
    """Only the failure that is followed, and in its jobs: the proof says nothing of any other."""
    lead = breakage.finding.failures[0]
    key = JobKey.of(0, failure.job_name, failure.labels.split("\n"))
    spots = (spot.last for spot in breakage.spots)
    if not (failure.on_branch and any(e.is_of(replace(key, workflow=e.workflow)) for e in spots)):
        return False
    if lead.test and failure.test:
        return stable_id(lead.test) == stable_id(failure.test)
    return not (lead.test or failure.test) and lead.headline == failure.headline
