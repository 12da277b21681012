"""One cause of a red trunk, from its first failure to its recovery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.ci.job_keys import JobKey
from bot.ci.matching import cause_key
from bot.ci.onset import SuspectRange
from bot.ci.results import Status
from bot.diagnosis.finding import Finding
from bot.history.summary import CommitSummary
from bot.trunk.results import FailedShard, Followed, Sample, TrunkCommits, TrunkFailure

STEADY = 3  # failures in a row, after which a flake is a flake no longer
_OPENING = 0
_MOST_PER_COMMIT = 3  # a commit may break things in a hundred ways; the rest wait their turn


@dataclass(frozen=True)
class AffectedJob:
    """A job that has the failure."""

    last: FailedShard  # where it was last seen
    failures: int = 1  # in a row


@dataclass(frozen=True)
class Breakage:
    """One cause of a red trunk. It is stored as JSON, so a new field needs a default."""

    id: str
    identity: str  # of the one failure that is followed
    finding: Finding  # that failure comes first
    infrastructure: bool
    first: FailedShard
    onset: SuspectRange
    spots: tuple[AffectedJob, ...]
    experiment: str | None = None
    flaky: bool = False  # the experiment said so
    culprit: str | None = None  # proven
    told: bool = False  # the culprit's pull request has our comment
    revert: int | None = None  # the pull request that the watch opened
    obstacle: str | None = None  # why it could not open one
    outlived: str | None = None  # an earlier culprit's revert, which did not end the failure
    issue: int | None = None  # `_OPENING` until it has a number
    former_issue: int | None = None  # from when it last came and went; it is reopened
    recovered: str | None = None  # the commit at which it passed again
    is_job_gone: bool = False  # it did not pass there: CI no longer has its job
    branch: str | None = None  # a release branch; None for trunk
    named_at: str | None = None  # the commit whose name for the test this uses, if not `first`'s
    # For the dashboard:
    suspects: tuple[CommitSummary, ...] = ()  # the oldest few; or the culprit alone
    suspect_count: int = 0
    refusal: str | None = None  # why Sheriff has gone no further, as a `Refusal`
    comment: str | None = None  # the address of the one on the culprit's pull request

    @property
    def test(self) -> str | None:
        return None if self.infrastructure else self.finding.failures[0].test

    @property
    def followed(self) -> tuple[Followed, str]:
        """What has to stop failing, and the commit at which it has that name."""
        step = self.finding.failures[0].step
        return Followed(self.identity, self.test, step), self.named_at or self.first.sha

    @property
    def steady(self) -> bool:
        return any(spot.failures >= STEADY for spot in self.spots)

    @property
    def is_opening_issue(self) -> bool:
        return self.issue == _OPENING

    def request_issue(self) -> "Breakage":
        """Stored before the issue is opened, so that a job which dies then leaves no stray one."""
        return replace(self, issue=_OPENING) if self.issue is None else self

    def affects(self, job: JobKey) -> bool:
        return not self.recovered and any(spot.last.is_of(job) for spot in self.spots)

    def explains(
        self, failure: TrunkFailure, is_followed: bool, onset: SuspectRange, line: TrunkCommits
    ) -> bool:
        """Whether a failure elsewhere, or of another test, is taken to be the same trouble."""
        cause = cause_key(self.finding.failures[0], self.finding.cause)
        if not is_followed and (cause != failure.cause or self.flaky):
            return False
        if self.recovered and line.age(failure.shard.sha) <= line.age(self.recovered):
            return False
        ours = SuspectRange(self.culprit, self.culprit) if self.culprit else self.onset
        return (is_followed and self.infrastructure) or line.overlap(ours, onset)

    def after_revert(self, revert: str, red: FailedShard) -> "Breakage":
        """The breakage with its search begun again, as it still fails with the culprit gone."""
        forgotten = replace(self, experiment=None, culprit=None, revert=None, obstacle=None)
        forgotten = replace(forgotten, comment=None, suspects=(), suspect_count=0)
        return replace(forgotten, told=False, outlived=revert, onset=SuspectRange(red.sha, revert))


def is_crowded(onset: SuspectRange, breakages: Sequence[Breakage]) -> bool:
    rivals = [each for each in breakages if not (each.recovered or each.infrastructure)]
    return sum(each.onset.red == onset.red for each in rivals) >= _MOST_PER_COMMIT


@dataclass(frozen=True)
class JobHealth:
    """How one job has fared since the failure was last seen there."""

    spot: AffectedJob
    red: bool  # false once it is cleared, and while the failed job is being run again
    cleared: str | None = None  # the commit
    awaited: bool = False  # whether a result is on its way
    gone: str | None = None  # a commit at which CI no longer has the job


def job_health(spot: AffectedJob, since: Sequence[Sample]) -> JobHealth:
    """`since` is newest first, and ends with the run in which it was last seen."""
    red = False
    for each in reversed(since):
        if each.status is Status.PASSED:
            return JobHealth(spot, red=False, cleared=each.sha)
        if each.failure:
            failures = spot.failures + (each.run_id != spot.last.run_id)
            red, spot = True, AffectedJob(each.failure.shard, failures)
    return JobHealth(spot, red, awaited=any(each.running for each in since))


@dataclass(frozen=True)
class TrunkHealth:
    """Whether a breakage lasts or is over. With neither field set, it is too early to say."""

    red: FailedShard | None = None  # the newest failure, if no job has passed since
    recovered: str | None = None
    is_job_gone: bool = False


def health(jobs: Sequence[JobHealth], line: TrunkCommits) -> TrunkHealth:
    """From all its jobs. One that runs rarely, or has been removed, need not be waited for."""
    if jobs and all(each.gone for each in jobs):
        return TrunkHealth(recovered=jobs[0].gone, is_job_gone=True)
    reds = (each.spot.last for each in jobs if each.red and not each.gone)
    red = min(reds, key=lambda place: line.age(place.sha), default=None)
    cleared = min((each.cleared for each in jobs if each.cleared), key=line.age, default=None)
    if red and not (cleared and line.age(cleared) < line.age(red.sha)):
        return TrunkHealth(red=red)
    return TrunkHealth(recovered=None if any(each.awaited for each in jobs) else cleared)
