"""What one CI job did along trunk, and when one of its failures began."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bot.ci.fingerprint import signature
from bot.diagnosis.ci import Symptom

_MOST_FAILED_RESULTS = 12  # looked back through, as each costs its logs


class TrunkCommits:
    """Trunk's recent commits, newest first. Only git orders results: runs end in any order."""

    def __init__(self, commits: Sequence[str]) -> None:
        self._ages = {sha: age for age, sha in enumerate(commits)}

    def __contains__(self, sha: str) -> bool:
        return sha in self._ages

    def age(self, sha: str | None) -> int:
        """0 at the tip. Whatever is out of sight is older than all the rest."""
        return self._ages.get(sha or "", len(self._ages))

    def order(self, sha: str, run_id: int) -> tuple[int, int]:
        """Sorts runs newest first. A schedule may test one commit many times."""
        return self.age(sha), -run_id


@dataclass(frozen=True)
class FailedShard:
    """One shard that failed."""

    workflow: int
    job: str  # the name that its shards share; empty for a run that failed with no job to show
    sha: str
    run_id: int
    title: str
    url: str
    machine: str | None = None  # the name of the Actions runner

    def is_of(self, other: "FailedShard") -> bool:
        return (self.workflow, self.job) == (other.workflow, other.job)


@dataclass(frozen=True)
class TrunkFailure:
    """A failure, and where it showed."""

    symptom: Symptom
    place: FailedShard

    @property
    def test(self) -> str | None:
        """The test to run, unless it only happened to be running when the machine failed."""
        return None if self.symptom.infrastructure else self.symptom.failure.test

    @property
    def identity(self) -> str:
        """What has to stop failing. A test has not recovered just because its error changed."""
        if self.symptom.infrastructure:
            return f"machine {self.symptom.cause}"
        return f"test {self.test}" if self.test else f"step {self.symptom.key or self.cause}"

    @property
    def cause(self) -> str:
        """The same for failures that one fault would explain."""
        if self.symptom.cause in (None, "assertion"):  # these say too little alone
            return re.sub(r"\d+", "", signature(self.symptom.failure.headline) or "")
        return str(self.symptom.cause)


@dataclass(frozen=True)
class Result:
    """A job, with all its shards, in one run."""

    sha: str
    run_id: int
    signs: Mapping[str, TrunkFailure] = field(default_factory=dict)  # by identity
    complete: bool = True  # no shard was cancelled, or is still to be heard from
    running: bool = False

    def clears(self, identity: str) -> bool:
        """A job that broke before its tests says nothing of them."""
        reached_its_tests = all(sign.test for sign in self.signs.values())
        return self.complete and identity not in self.signs and reached_its_tests


@dataclass(frozen=True)
class SuspectRange:
    """The fault came in after `green`, and by `red`."""

    red: str
    green: str | None  # None if no pass is in sight
    failures: int = 1  # in a row

    def overlaps(self, other: "SuspectRange", line: TrunkCommits) -> bool:
        (newest, oldest), (other_newest, other_oldest) = self._ages(line), other._ages(line)
        return newest <= other_oldest and other_newest <= oldest

    def _ages(self, line: TrunkCommits) -> tuple[int, int]:
        newest = line.age(self.red)
        return newest, max(line.age(self.green) - 1, newest)


def trace(sign: TrunkFailure, earlier: Iterable[Result]) -> tuple[TrunkFailure, SuspectRange]:
    """Where a failure first showed. `earlier` is newest first, and is read only as needed."""
    first, failures, failed_results = sign, 1, 1
    for result in earlier:
        if result.clears(sign.identity):
            return first, SuspectRange(first.place.sha, result.sha, failures)
        if sign.identity in result.signs:
            first, failures = result.signs[sign.identity], failures + 1
        failed_results += bool(result.signs)
        if failed_results >= _MOST_FAILED_RESULTS:
            break
    return first, SuspectRange(first.place.sha, None, failures)
