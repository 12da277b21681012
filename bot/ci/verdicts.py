"""Whose a failure is, and how we know."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from bot.ci.matching import Difference


class Outcome(StrEnum):
    """In the order in which a reader needs them."""

    NEW = "new"
    UNKNOWN = "unknown"
    BROKEN_ON_TRUNK = "broken-on-trunk"
    FLAKY = "flaky"
    INFRASTRUCTURE = "infrastructure"
    UNSTABLE = "unstable"

    @property
    def excuses(self) -> bool:
        return self not in (Outcome.NEW, Outcome.UNKNOWN)


class Ground(Enum):
    """How we know, or which evidence is missing."""

    BASE_PASSES = auto()
    PASSES_IN_FAILED_JOB = auto()
    TIED_TO_DIFF = auto()  # the base's pass is not quite current, but the diff is implicated
    SAME_ON_BASE = auto()
    PASSED_ON_RERUN = auto()
    MACHINE = auto()
    OUTAGE = auto()  # it may be the machine's, and unrelated changes have it too
    MARKED_UNSTABLE = auto()

    BASE_OUTDATED = auto()
    BASE_RUNNING = auto()
    BASE_UNCLEAR = auto()
    BASE_STOPPED = auto()
    NOT_RUN_ON_BASE = auto()
    MORE_SKIPPED_ON_BASE = auto()
    ABSENT_ON_BASE = auto()
    LOOKUP_FAILED = auto()

    DIFFERS_ON_BASE = auto()
    FEWER_ON_BASE = auto()
    RETRIED_ON_BASE = auto()  # it failed there too, and then passed
    OTHER_TEST_ON_BASE = auto()  # with the same error, and it does not fail here
    IN_A_TWIN = auto()  # a job that may be another shard of this one
    SAME_BEFORE_A_FIX = auto()  # or before what may have been one
    TOO_VAGUE = auto()
    MAY_BE_MACHINE = auto()
    NO_SECRETS = auto()
    MAYBE_HARMLESS = auto()  # a complaint that the base lacks, beside a failure that is excused
    FLAKY_BUT_SUSPECT = auto()
    AHEAD_IN_QUEUE = auto()  # a change that has yet to land has it too

    @property
    def lacks_baseline(self) -> bool:
        return self in _NO_BASELINE


_NO_BASELINE = {
    Ground.BASE_OUTDATED,
    Ground.BASE_RUNNING,
    Ground.BASE_UNCLEAR,
    Ground.ABSENT_ON_BASE,
    Ground.LOOKUP_FAILED,
}
_OUTCOMES = {
    Ground.BASE_PASSES: Outcome.NEW,
    Ground.PASSES_IN_FAILED_JOB: Outcome.NEW,
    Ground.TIED_TO_DIFF: Outcome.NEW,
    Ground.SAME_ON_BASE: Outcome.BROKEN_ON_TRUNK,
    Ground.PASSED_ON_RERUN: Outcome.FLAKY,
    Ground.MACHINE: Outcome.INFRASTRUCTURE,
    Ground.OUTAGE: Outcome.INFRASTRUCTURE,
    Ground.MARKED_UNSTABLE: Outcome.UNSTABLE,
}


@dataclass(frozen=True)
class Witness:
    """Another run of the job, which a verdict rests on."""

    sha: str
    url: str


@dataclass(frozen=True)
class Verdict:
    ground: Ground
    witness: Witness | None = None
    difference: Difference | None = None
    final: bool = True  # false while a nearer commit's run may yet overturn it

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self.ground, Outcome.UNKNOWN)
