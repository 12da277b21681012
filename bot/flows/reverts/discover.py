"""From the failures in one of a branch's runs to the breakages that are followed."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace

from bot.ci.onset import SuspectRange
from bot.ci.results import JobResult, Status
from bot.diagnosis.grouping import group
from bot.evidence.change import Change
from bot.evidence.failure_history import failure_history
from bot.evidence.reading import rules_of
from bot.experiments.runners import unasked_runner_of
from bot.flows.reverts.timeline import Timeline
from bot.jobs.job import Context
from bot.logs.failure import Failure
from bot.store import breakages
from bot.trunk.breakage import STEADY, AffectedJob, Breakage, is_crowded
from bot.trunk.results import TrunkFailure, trace

_DAY = 86_400


class BreakageFinder:
    """Files each failure under a breakage, old or new. It writes only to the store."""

    def __init__(self, context: Context, timeline: Timeline) -> None:
        self._context, self._timeline = context, timeline
        database, repo = context.database, context.github.name
        lately = time.time() - max(context.policy.diagnosis.flaky_days, 1) * _DAY
        known = breakages.unrecovered(database, repo)
        known += breakages.recovered_since(database, repo, lately)
        self._known = {each.id: each for each in known if each.branch == timeline.release}

    def take_in(self, found: Sequence[tuple[JobResult | None, TrunkFailure]]) -> None:
        failures, flakes = [failure for _, failure in found], self._known_flakes(found)
        # A failure that a runner can reproduce makes the best lead.
        for failure in sorted(failures, key=lambda each: not self._is_testable(each)):
            shard, followed = failure.shard, failure.followed
            in_its_job = (each for each in self._known.values() if each.affects(shard.key))
            if any(self._follows(each, failure) for each in in_its_job):
                continue
            since = self._timeline.since(shard, followed, shard.sha)
            if any(each.status is Status.PASSED for each in since):
                continue
            first, onset = trace(failure, self._timeline.before(shard, followed, shard.sha))
            if followed.identity not in flakes or onset.failures >= STEADY:
                self._file(failure, first, onset, failures)

    def _follows(self, breakage: Breakage, failure: TrunkFailure) -> bool:
        renamed = self._timeline.renamed(*breakage.followed, failure.shard.sha)
        return renamed.identity == failure.followed.identity

    def _file(
        self,
        failure: TrunkFailure,
        first: TrunkFailure,
        onset: SuspectRange,
        failures: Sequence[TrunkFailure],
    ) -> None:
        known, spot = list(self._known.values()), AffectedJob(failure.shard, onset.failures)
        line = self._timeline.line
        related = [e for e in known if e.explains(failure, self._follows(e, failure), onset, line)]
        if same := [e for e in related if self._follows(e, failure) and not e.recovered]:
            self._save(replace(same[0], spots=(*same[0].spots, spot)))
        elif not related and (failure.seen.infrastructure or not is_crowded(onset, known)):
            alike = (
                e
                for e in failures
                if e.cause == first.cause and e.followed.identity != failure.followed.identity
            )
            self._save(self._new(spot, first, onset, [each.seen.test for each in alike]))

    def _new(
        self, spot: AffectedJob, first: TrunkFailure, onset: SuspectRange, alike: list[str | None]
    ) -> Breakage:
        lead, identity = first.seen.failure, first.followed.identity
        finding = group([[lead]], rules_of(self._context))[0]
        others = (Failure("", 0, (), test) for test in dict.fromkeys(alike) if test)
        earlier = (e for e in self._known.values() if e.recovered and e.identity == identity)
        return Breakage(
            id=hashlib.sha256(repr((identity, spot.last.url)).encode()).hexdigest()[:16],
            identity=identity,
            finding=replace(finding, failures=(lead, *others)),
            infrastructure=first.seen.infrastructure,
            first=first.shard,
            onset=onset,
            spots=(spot,),
            former_issue=max((each.issue for each in earlier if each.issue), default=None),
            branch=self._timeline.release,
            named_at=first.shard.sha,
        )

    def _save(self, breakage: Breakage) -> None:
        context = self._context
        self._known[breakage.id] = breakages.save(context.database, context.github.name, breakage)

    def _is_testable(self, failure: TrunkFailure) -> bool:
        ci = self._timeline.ci
        job = ci.jobs.get(failure.shard.url)
        return bool(failure.seen.test and job and unasked_runner_of(self._context, ci, job))

    def _known_flakes(self, found: Sequence[tuple[JobResult | None, TrunkFailure]]) -> set[str]:
        """What a re-run has cured lately, or Sheriff's own runs have shown to be flaky."""
        context, jobs = self._context, self._timeline.ci.jobs
        flakes = {each.identity for each in self._known.values() if each.flaky}
        for result in {each.key: each for each, _ in found if each}.values():
            change = Change(context, result.sha, self._timeline.branch)
            past = failure_history(change, result, {jobs[e.url].execution for e in result.shards})
            own = (each for of, each in found if of is result and not each.seen.infrastructure)
            once = (each for each in own if each.seen.key not in past.repeated)
            flakes |= {each.followed.identity for each in once if past.flake_like(each.seen)}
        return flakes
