"""One cause of a red trunk, from its first failure to its recovery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.diagnosis.finding import Finding
from bot.trunk.results import FailedShard, Result, SuspectRange, TrunkCommits, TrunkFailure

STEADY = 3  # failures in a row, after which a flake is a flake no longer
_MOST_PER_COMMIT = 3  # a commit may break things in a hundred ways; the rest wait their turn


@dataclass(frozen=True)
class AffectedJob:
    """A job that has the failure."""

    last: FailedShard  # where it was last seen
    failures: int = 1  # in a row


@dataclass(frozen=True)
class Breakage:
    """Stored as JSON, so a new field needs a default."""

    id: str
    identity: str  # of the one failure that is followed
    cause: str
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
    issue: int | None = None  # 0 while it is being opened
    former_issue: int | None = None  # from when it last came and went; it is reopened
    recovered: str | None = None  # the commit at which it passed again

    @property
    def test(self) -> str | None:
        return None if self.infrastructure else self.finding.failures[0].test

    @property
    def steady(self) -> bool:
        return any(spot.failures >= STEADY for spot in self.spots)

    def follows(self, sign: TrunkFailure) -> bool:
        in_that_job = any(spot.last.is_of(sign.place) for spot in self.spots)
        return not self.recovered and self.identity == sign.identity and in_that_job

    def explains(self, sign: TrunkFailure, onset: SuspectRange, line: TrunkCommits) -> bool:
        """Whether a failure elsewhere, or of another test, is taken to be the same trouble."""
        same = self.identity == sign.identity
        if not same and (self.cause != sign.cause or self.flaky):
            return False
        if self.recovered and line.age(sign.place.sha) <= line.age(self.recovered):
            return False
        ours = SuspectRange(self.culprit, self.culprit) if self.culprit else self.onset
        return (same and self.infrastructure) or ours.overlaps(onset, line)

    def after_revert(self, revert: str, red: FailedShard) -> "Breakage":
        """It fails with the culprit gone, so the search starts again: think of a reland."""
        forgotten = replace(self, experiment=None, culprit=None, revert=None, obstacle=None)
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


def standing(spot: AffectedJob, identity: str, since: Sequence[Result]) -> JobHealth:
    """`since` is newest first, and ends with the run in which it was last seen."""
    red = False
    for result in reversed(since):
        if result.clears(identity):
            return JobHealth(spot, red=False, cleared=result.sha)
        if sign := result.signs.get(identity):
            red, spot = (
                True,
                AffectedJob(sign.place, spot.failures + (result.run_id != spot.last.run_id)),
            )
    return JobHealth(spot, red, awaited=any(result.running for result in since))


@dataclass(frozen=True)
class TrunkHealth:
    """With neither, it is too early to say, and nobody is told anything."""

    red: FailedShard | None = None  # the newest failure, if no job has passed since
    recovered: str | None = None


def health(standings: Sequence[JobHealth], line: TrunkCommits) -> TrunkHealth:
    """A job that runs rarely, or has been removed, need not be waited for."""
    reds = (each.spot.last for each in standings if each.red)
    red = min(reds, key=lambda place: line.age(place.sha), default=None)
    cleared = min((each.cleared for each in standings if each.cleared), key=line.age, default=None)
    if red and not (cleared and line.age(cleared) < line.age(red.sha)):
        return TrunkHealth(red=red)
    return TrunkHealth(recovered=None if any(each.awaited for each in standings) else cleared)
