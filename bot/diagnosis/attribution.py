"""Whose a failure is. Only evidence excuses it, and only evidence blames the change."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from bot.ci.fingerprint import fingerprint
from bot.logs.failure import Failure

# With no test to pin them to, any two of these look alike.
_LOOKALIKES = ("timeout", "crash", "host-out-of-memory")
_COMPLAINT = re.compile(
    r"(?i)err|fail|fatal|exception|panic|denied|invalid|missing|n[o']t\b|\bno\b|unable"
)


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
    """How we know, or why we don't."""

    BASE_PASSES = auto()
    BASE_FAILS_OTHERWISE = auto()
    TIED_TO_DIFF = auto()  # the base's result is not quite current, but the diff is implicated
    SAME_ON_BASE = auto()
    PASSED_ON_RERUN = auto()
    MACHINE = auto()
    OUTAGE = auto()  # it may be the machine's, and unrelated changes have it too
    MARKED_UNSTABLE = auto()
    BASE_OUTDATED = auto()
    BASE_RUNNING = auto()
    BASE_UNCLEAR = auto()
    ABSENT_ON_BASE = auto()
    LOOKUP_FAILED = auto()
    TOO_VAGUE = auto()
    MAY_BE_MACHINE = auto()
    FLAKY_BUT_SUSPECT = auto()
    AHEAD_IN_QUEUE = auto()  # a change that has yet to land has it too


_OUTCOMES = {
    Ground.BASE_PASSES: Outcome.NEW,
    Ground.BASE_FAILS_OTHERWISE: Outcome.NEW,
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
class BaseResult:
    """What a job, with all its shards, did at one commit of the base branch."""

    witness: Witness
    current: bool = True  # false if it comes from before the commit that the change was built on
    running: bool = False
    conclusive: bool = True  # every shard got to its tests, so what is not listed did not fail
    failures: Mapping[str, Witness] = field(default_factory=dict)  # by fingerprint
    tests: frozenset[str] = frozenset()  # that failed
    landed: bool = True  # false for a commit that is only ahead in the merge queue


@dataclass(frozen=True)
class Precedents:
    """What is known of a job apart from this failure."""

    base: tuple[BaseResult, ...] | None = ()  # None if the lookup failed
    flaky: Mapping[str, Witness] = field(default_factory=dict)  # others' re-runs cured these
    repeated: frozenset[str] = frozenset()  # an earlier attempt at this commit had these too
    outages: Mapping[str, Witness] = field(default_factory=dict)  # by headline


@dataclass(frozen=True)
class Verdict:
    ground: Ground
    witness: Witness | None = None

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES.get(self.ground, Outcome.UNKNOWN)

    def given_blame(self) -> "Verdict":
        """The verdict once the failure is known to run through the diff."""
        return Verdict(_GIVEN_BLAME.get(self.ground, self.ground), self.witness)


_GIVEN_BLAME = {
    Ground.BASE_OUTDATED: Ground.TIED_TO_DIFF,
    Ground.PASSED_ON_RERUN: Ground.FLAKY_BUT_SUSPECT,
}


def comparable(failure: Failure, cause: str | None) -> str | None:
    """The failure's fingerprint, if sharing it with another makes them the same failure."""
    only_last_words = cause is None and not _COMPLAINT.search(failure.headline)
    if not failure.test and (cause in _LOOKALIKES or only_last_words):
        return None
    return fingerprint(failure)


def judge(key: str | None, test: str | None, precedents: Precedents) -> Verdict:
    """`key` comes from `comparable`."""
    if key is None and test is None:
        return Verdict(Ground.TOO_VAGUE)
    if precedents.base is None:
        return Verdict(Ground.LOOKUP_FAILED)
    same = [(r.landed, r.failures[key]) for r in precedents.base if key and key in r.failures]
    if on_base := [witness for landed, witness in same if landed]:
        return Verdict(Ground.SAME_ON_BASE, on_base[0])
    if key and key in precedents.flaky:
        ground = Ground.FLAKY_BUT_SUSPECT if key in precedents.repeated else Ground.PASSED_ON_RERUN
        return Verdict(ground, precedents.flaky[key])
    if same:
        return Verdict(Ground.AHEAD_IN_QUEUE, same[0][1])
    if key is None and any(test in result.tests for result in precedents.base):
        return Verdict(Ground.TOO_VAGUE)
    return _absent_from(precedents.base)


def _absent_from(base: tuple[BaseResult, ...]) -> Verdict:
    """The base does not show this failure. That blames the change only if it would have."""
    if not base:
        return Verdict(Ground.ABSENT_ON_BASE)
    clear = [result for result in base if result.conclusive]
    if not clear:
        nearest = base[0]
        ground = Ground.BASE_RUNNING if nearest.running else Ground.BASE_UNCLEAR
        return Verdict(ground, nearest.witness)
    best = next((result for result in clear if result.current), clear[0])
    if not best.current or len(clear) < len(base):
        return Verdict(Ground.BASE_OUTDATED, best.witness)
    return Verdict(Ground.BASE_FAILS_OTHERWISE if best.tests else Ground.BASE_PASSES, best.witness)
