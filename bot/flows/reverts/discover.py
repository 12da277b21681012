"""From the failures in one of trunk's runs to the breakages that are followed."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace

from bot.diagnosis.grouping import group
from bot.evidence.change import Change
from bot.evidence.failure_history import precedents
from bot.evidence.reading import rules_of
from bot.experiments.from_ci import runner_of
from bot.flows.reverts.timeline import Timeline
from bot.jobs.job import Context
from bot.logs.failure import Failure, Reading
from bot.store import breakages
from bot.trunk.breakage import STEADY, AffectedJob, Breakage, is_crowded
from bot.trunk.results import SuspectRange, TrunkFailure, trace

_DAY = 86_400


class BreakageFinder:
    """It writes only to the store."""

    def __init__(self, context: Context, timeline: Timeline) -> None:
        self._context, self._timeline = context, timeline
        database, repo = context.database, context.github.name
        lately = time.time() - max(context.policy.diagnosis.flaky_days, 1) * _DAY
        known = breakages.unrecovered(database, repo)
        known += breakages.recovered_since(database, repo, lately)
        self._known = {each.id: each for each in known}

    def take_in(self, signs: Sequence[TrunkFailure]) -> None:
        flakes = self._known_flakes(signs)
        # A failure that a runner can reproduce makes the best lead.
        for sign in sorted(signs, key=lambda each: not self._is_testable(each)):
            followed = any(each.follows(sign) for each in self._known.values())
            if followed or any(r.clears(sign.identity) for r in self._timeline.since(sign.place)):
                continue
            first, onset = trace(sign, self._timeline.before(sign.place))
            if sign.identity not in flakes or onset.failures >= STEADY:
                self._file(sign, first, onset, signs)

    def _file(
        self,
        sign: TrunkFailure,
        first: TrunkFailure,
        onset: SuspectRange,
        signs: Sequence[TrunkFailure],
    ) -> None:
        known, spot = list(self._known.values()), AffectedJob(sign.place, onset.failures)
        related = [each for each in known if each.explains(sign, onset, self._timeline.line)]
        if same := [e for e in related if e.identity == sign.identity and not e.recovered]:
            self._save(replace(same[0], spots=(*same[0].spots, spot)))
        elif not related and (sign.symptom.infrastructure or not is_crowded(onset, known)):
            self._save(self._new(spot, first, onset, signs))

    def _new(
        self,
        spot: AffectedJob,
        first: TrunkFailure,
        onset: SuspectRange,
        signs: Sequence[TrunkFailure],
    ) -> Breakage:
        lead = first.symptom.failure
        finding = group([[lead]], rules_of(self._context))[0]
        alike = (each for each in signs if each.cause == first.cause and each.test != lead.test)
        others = (Failure("", 0, (), test) for test in dict.fromkeys(e.test for e in alike) if test)
        earlier = (e for e in self._known.values() if e.recovered and e.identity == first.identity)
        return Breakage(
            id=hashlib.sha256(repr((first.identity, spot.last.url)).encode()).hexdigest()[:16],
            identity=first.identity,
            cause=first.cause,
            finding=replace(finding, failures=(lead, *others)),
            infrastructure=first.symptom.infrastructure,
            first=first.place,
            onset=onset,
            spots=(spot,),
            former_issue=max((each.issue for each in earlier if each.issue), default=None),
        )

    def _save(self, breakage: Breakage) -> None:
        context = self._context
        self._known[breakage.id] = breakages.save(context.database, context.github.name, breakage)

    def _is_testable(self, sign: TrunkFailure) -> bool:
        job = self._timeline.failed_jobs.get(sign.place.url)
        return bool(sign.test and job and runner_of(self._context, job))

    def _known_flakes(self, signs: Sequence[TrunkFailure]) -> set[str]:
        """What a re-run has cured lately, or Sheriff's own runs have shown to be flaky."""
        context = self._context
        flakes = {each.identity for each in self._known.values() if each.flaky}
        for url, job in self._timeline.failed_jobs.items():
            own = [e for e in signs if e.place.url == url and not e.symptom.infrastructure]
            change = Change(context, job.head_sha, context.github.repo.default_branch)
            past = precedents(change, job, [Reading(tuple(e.symptom.failure for e in own))])
            excused = past.flaky.keys() - past.repeated
            flakes |= {each.identity for each in own if each.symptom.key in excused}
        return flakes
