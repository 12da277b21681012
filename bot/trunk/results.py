"""What one CI job did along trunk, and when one of its failures began."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.ci.job_keys import JobKey
from bot.ci.matching import cause_key, stable_id
from bot.ci.onset import SuspectRange, suspect_range
from bot.ci.results import JobFailure, JobResult, State, Status

_MOST_FAILED_RESULTS = 12  # looked back through, as each costs its logs


class TrunkCommits:
    """Trunk's recent commits, newest first. Only git orders results: runs end in any order."""

    def __init__(self, commits: Sequence[str]) -> None:
        self._ages = {sha: age for age, sha in enumerate(commits)}

    def __contains__(self, sha: str) -> bool:
        return sha in self._ages

    def age(self, sha: str | None) -> int:
        """How far a commit is from the tip. Whatever is out of sight is older than all the rest."""
        return self._ages.get(sha or "", len(self._ages))

    def between(self, oldest: str, newest: str) -> list[str]:
        """Both ends included, as far as they are in sight."""
        return list(self._ages)[self.age(newest) : self.age(oldest) + 1]

    def order(self, sha: str, run_id: int) -> tuple[int, int]:
        """Sorts runs newest first. A schedule may test one commit many times."""
        return self.age(sha), -run_id

    def overlap(self, one: SuspectRange, other: SuspectRange) -> bool:
        (newest, oldest), (other_newest, other_oldest) = map(self._ages_of, (one, other))
        return newest <= other_oldest and other_newest <= oldest

    def _ages_of(self, suspects: SuspectRange) -> tuple[int, int]:
        newest = self.age(suspects.red)
        return newest, max(self.age(suspects.green) - 1, newest)


@dataclass(frozen=True)
class FailedShard:
    """Where a failure showed. It is stored."""

    workflow: int
    job: str  # the name that its shards share; empty for a run that failed with no job to show
    sha: str
    run_id: int
    title: str
    url: str
    machine: str | None = None  # the name of the Actions runner
    hardware: str | None = None  # None if it was not recorded
    at: float | None = None  # when the job ended, likewise
    file: str | None = None  # the path of its workflow, likewise

    @property
    def key(self) -> JobKey:
        return JobKey(self.workflow, self.job, self.hardware or "")

    def is_of(self, key: JobKey) -> bool:
        same_job = (self.workflow, self.job) == (key.workflow, key.name)
        return same_job and self.hardware in (None, key.hardware)


@dataclass(frozen=True)
class Followed:
    """What has to stop failing. A test has not recovered just because its error changed."""

    identity: str
    test: str | None
    step: str = ""

    @classmethod
    def of_test(cls, test: str, step: str = "") -> "Followed":
        return cls(f"test {stable_id(test)}", test, step)


@dataclass(frozen=True)
class TrunkFailure:
    seen: JobFailure
    shard: FailedShard

    @property
    def followed(self) -> Followed:
        if self.seen.test:
            return Followed.of_test(self.seen.test, self.seen.failure.step)
        machine, step = f"machine {self.seen.cause}", f"step {self.seen.key or self.cause}"
        return Followed(machine if self.seen.infrastructure else step, None, self.seen.failure.step)

    @property
    def cause(self) -> str:
        return cause_key(self.seen.failure, self.seen.cause)


@dataclass(frozen=True)
class Sample:
    """What one run of a job says of a failure that is followed."""

    sha: str
    run_id: int
    status: Status
    failure: TrunkFailure | None = None
    job_failed: bool = False  # in this way or another
    running: bool = False


def sample(result: JobResult, failures: Sequence[TrunkFailure], followed: Followed) -> Sample:
    """`failures` are those of the result's that count."""
    failure = next((e for e in failures if e.followed.identity == followed.identity), None)
    if failure:
        status = Status.FAILED
    elif result.passed_without(followed.step):
        status = Status.NOT_RUN
    elif followed.test:
        status = result.status_of(followed.test)
    else:  # a job that broke in some other way before its tests may not have come to this
        reached_its_tests = result.has_result and all(each.seen.test for each in failures)
        status = Status.PASSED if reached_its_tests else Status.UNKNOWN
    running = result.state is State.RUNNING
    return Sample(result.sha, result.run.id, status, failure, bool(failures), running)


def trace(failure: TrunkFailure, earlier: Iterable[Sample]) -> tuple[TrunkFailure, SuspectRange]:
    """Where a failure first showed. `earlier` is newest first, and is read only as needed."""
    failures = [failure]

    def statuses() -> Iterator[tuple[str, Status]]:
        failed_results = 1
        for each in earlier:
            failures.extend([each.failure] if each.failure else ())
            yield each.sha, each.status
            if (failed_results := failed_results + each.job_failed) >= _MOST_FAILED_RESULTS:
                return

    suspects = suspect_range(failure.shard.sha, statuses())
    return failures[-1], suspects
