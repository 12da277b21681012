"""A job's failures against one result of the same job that lacks the change."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import islice

from bot.ci.errors import Match, signature, wording
from bot.ci.matching import Difference, difference, is_vague, match, stable_id
from bot.ci.renames import Renames
from bot.ci.results import GapKind, JobFailure, JobResult, State, Status, StepResult
from bot.ci.verdicts import Ground, Verdict, Witness
from bot.logs.failure import Failure
from bot.logs.selection import LISTS

_MOST_TRIED = 50  # of the failures that share a test and a signature
_RULE = re.compile(r"\[[\w=+-]+\]$|\b[A-Z]{1,4}\d{3,4}\b")
# These leave every run of a tool whole, and only stop the step between two of them.
_BETWEEN_RUNS = {GapKind.LATER_COMMANDS, GapKind.LESS_THAN_GREEN, GapKind.UNCOMPARED}


@dataclass(frozen=True)
class Baseline:
    result: JobResult
    current: bool = True  # false if it is from before the commit that the change was tested on
    landed: bool = True  # false for a commit that is only ahead in the merge queue
    renames: Renames = field(default_factory=Renames)  # from the change's names to this commit's
    changed_since: frozenset[str] = frozenset()  # by the commits between it and the current one
    changed_files: frozenset[str] = frozenset()  # by the change itself
    twins: tuple[JobResult, ...] = ()  # failed jobs whose names differ by a number: perhaps shards

    @property
    def witness(self) -> Witness:
        return Witness(self.result.sha, self.result.url)


class JobComparison:
    """Each failure on the base stands for at most one here, so counts matter."""

    def __init__(self, head: JobResult, baseline: Baseline) -> None:
        self._head, self._base, self.baseline = head, baseline.result, baseline
        self._as_there = {each: baseline.renames.of_failure(each.failure) for each in head.failures}
        self._urls = {each: shard.url for shard in self._base.shards for each in shard.failures}
        self._steps = {each: step for step in head.steps for each in step.failures}
        self._same = self._pair()
        paired = set(self._same.values())
        gone = [each for each in self._urls if each not in paired and not each.infrastructure]
        still = {_error_of(each) for each in self._as_there.values() if each.test}
        vanished = [each for each in gone if _error_of(each.failure) not in still]
        self._gone = _index(vanished, lambda failure: wording(failure.headline))
        self._gone_at = _index(vanished, _place_of)
        self._gone_in = _index([each for each in gone if not each.minor], lambda each: each.step)
        self._by_test = _index(list(self._urls), lambda failure: stable_id(failure.test))
        self._paired = paired
        self._base_left_out_more = self._base.left_out_more_than(head)
        self._of_twins = defaultdict(list)
        for twin in baseline.twins:
            for each in twin.failures:
                self._of_twins[stable_id(each.test)].append((twin, each))

    def verdict(self, failure: JobFailure) -> Verdict:
        """What this one result shows, as if it were current and had landed."""
        if same := self._same.get(failure):
            return self._about(same, Ground.SAME_ON_BASE)
        found = self._failing_otherwise(failure) or self._in_a_twin(failure)
        return found or Verdict(self._ground(failure), self.baseline.witness)

    def _in_a_twin(self, failure: JobFailure) -> Verdict | None:
        """`test (1)` and `test (2)` may be shards, between which a failing test has moved."""
        ours = self._as_there[failure]
        if not ours.test or self._base.shows_run_of(ours.test):
            return None
        for twin, theirs in self._of_twins[stable_id(ours.test)]:
            if match(ours, theirs.failure) is Match.SAME:
                moved = self._base.status_of(ours.test, ours.step) is Status.NOT_RUN
                ground = Ground.SAME_ON_BASE if moved else Ground.IN_A_TWIN
                return Verdict(ground, Witness(twin.sha, twin.url))
        return None

    def _pair(self) -> dict[JobFailure, JobFailure]:
        def key(failure: Failure) -> Hashable:
            return stable_id(failure.test), signature(failure.headline)

        unpaired, pairs = _index(list(self._urls), key), {}
        for failure, ours in self._as_there.items():
            candidates = unpaired[key(ours)] if failure.key else []
            for theirs in islice(self._in_its_step(ours, candidates), _MOST_TRIED):
                if match(ours, theirs.failure) is Match.SAME:
                    pairs[failure] = theirs
                    candidates.remove(theirs)
                    break
        return pairs

    def _in_its_step(self, ours: Failure, candidates: list[JobFailure]) -> list[JobFailure]:
        names = {step.name for step in self._base.steps_like(ours.step)}
        return [each for each in candidates if each.failure.step in names]

    def _failing_otherwise(self, failure: JobFailure) -> Verdict | None:
        """The base fails in a way that may be this one, so that it neither excuses nor blames."""
        ours = self._as_there[failure]
        same_test = (
            self._in_its_step(ours, self._by_test[stable_id(ours.test)]) if ours.test else []
        )
        same_test = [each for each in same_test if not each.infrastructure]
        alike = self._gone[wording(ours.headline)]
        if not ours.test:
            # A linter lists each fault. Any other tool tells of one, and may word it as it likes.
            unlisted = (
                each for each in self._gone_in[ours.step] if each.failure.reader not in LISTS
            )
            in_place = self._gone_at[_place_of(ours)] if ours.frames else []  # as after a rename
            alike = [*alike, *in_place, *(each for each in unlisted if not each.failure.test)]
        theirs = min(same_test, key=self._paired.__contains__, default=alike[0] if alike else None)
        if theirs is None:
            return None
        if is_vague(ours) or not failure.key:
            return self._about(theirs, Ground.TOO_VAGUE)
        if ours.test and not same_test:
            names = Difference(ours.test, theirs.failure.test)
            return self._about(theirs, Ground.OTHER_TEST_ON_BASE, names)
        found = difference(ours, theirs.failure)
        return self._about(theirs, Ground.DIFFERS_ON_BASE if found else Ground.FEWER_ON_BASE, found)

    def _ground(self, failure: JobFailure) -> Ground:
        base, ours = self._base, self._as_there[failure]
        if ours.test and base.passed_by_retry(ours.test):
            return Ground.RETRIED_ON_BASE
        status = (
            base.status_of(ours.test, ours.step) if ours.test else base.status_of_step(ours.step)
        )
        seems_passed = ours.test and status is Status.PASSED and not self._changes_file_of(failure)
        if seems_passed and self._base_left_out_more:
            return Ground.MORE_SKIPPED_ON_BASE
        if base.state is State.PASSED:
            is_its_own = status is Status.PASSED or (
                self._changes_file_of(failure) and not base.passed_without(ours.step)
            )
            return Ground.BASE_PASSES if is_its_own else Ground.NOT_RUN_ON_BASE
        if self._passed_in_failed_job(failure, status):
            return Ground.PASSES_IN_FAILED_JOB
        if base.state is State.RUNNING:
            return Ground.BASE_RUNNING
        return Ground.BASE_STOPPED if base.state is State.FAILED else Ground.BASE_UNCLEAR

    def _passed_in_failed_job(self, failure: JobFailure, status: Status) -> bool:
        steps = self._base.steps_like(failure.failure.step)
        kinds = {gap.kind for step in steps for gap in step.gaps} - {GapKind.NOT_LOADED}
        further = len(self._steps[failure].runs) - max(map(_runs_in, steps), default=0)
        if status is Status.PASSED:  # a file that one run finished may hold tests for the next
            return not (kinds and further > 0)
        if not self._base.has_result or GapKind.PARTLY_READ in kinds:
            return False
        if failure.test:
            if any(failure.test.startswith(name) for s in steps for name in _not_loaded(s)):
                return False
            if not kinds:
                return self._changes_file_of(failure)
            fixed = bool(self._gone_in[failure.failure.step])
            return kinds <= _BETWEEN_RUNS and (further < 0 or (further == 0 and not fixed))
        return status is Status.FAILED and self._got_as_far(failure, kinds, further)

    def _got_as_far(self, failure: JobFailure, kinds: set[GapKind], further: int) -> bool:
        """Whether a step that failed on the base came to where this failure, of no test, is."""
        if not kinds or further < 0:
            return True
        if further > 0 or not kinds <= _BETWEEN_RUNS or failure.failure.reader not in LISTS:
            return False
        return bool(self._steps[failure].runs) or not self._gone_in[failure.failure.step]

    def _changes_file_of(self, failure: JobFailure) -> bool:
        """A test that the base did not run is the change's own if it adds or enables it."""
        file = (failure.test or "").partition("::")[0]
        return any(f"/{path}".endswith(f"/{file}") for path in self.baseline.changed_files)

    def _about(
        self, theirs: JobFailure, ground: Ground, found: Difference | None = None
    ) -> Verdict:
        return Verdict(ground, Witness(self._base.sha, self._urls[theirs]), found)


def _index(
    failures: list[JobFailure], key: Callable[[Failure], Hashable]
) -> defaultdict[Hashable, list[JobFailure]]:
    index = defaultdict(list)
    for each in failures:
        index[key(each.failure)].append(each)
    return index


def _error_of(failure: Failure) -> tuple[str | None, str]:
    return stable_id(failure.test), wording(failure.headline)


def _place_of(failure: Failure) -> Hashable:
    """With the code of the rule that it breaks, if its tool gives one."""
    return failure.test, failure.reader, failure.frames[-1:], *_RULE.findall(failure.headline)[-1:]


def _runs_in(step: StepResult) -> int:
    return len(step.runs)


def _not_loaded(step: StepResult) -> list[str]:
    return [name for run in step.runs for name in run.not_loaded]
