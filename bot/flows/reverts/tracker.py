"""Takes a breakage one step on from wherever it stands: test it, act on it, or close it."""

import hashlib
import time
from dataclasses import replace
from typing import Any

from bot.config.runners import Runner
from bot.experiments import experiments
from bot.experiments.from_ci import FailedTests
from bot.experiments.runners import RERUNS, unasked_runner_of
from bot.flows.reverts import issue
from bot.flows.reverts.culprit import Culprit
from bot.flows.reverts.suspects import with_suspects
from bot.flows.reverts.timeline import Timeline
from bot.github.actions import CiJob
from bot.jobs.job import Context, Job
from bot.store import breakages
from bot.store.experiments import Experiment
from bot.trunk.breakage import Breakage, health
from bot.trunk.results import FailedShard, trace
from bot.trunk.ruling import Refusal, why_spared, why_unproven, why_untested


class BreakageTracker:
    def __init__(
        self, context: Context, breakage: Breakage, notify: Job, by_news: bool = False
    ) -> None:
        """`notify` hears how the experiment goes."""
        self._context, self._breakage, self._notify = context, breakage, notify
        self._timeline = Timeline(context, breakage.branch, by_news)

    def may_decide(self) -> bool:
        """False if it would only add to its issue, or wait for its experiment or for a revert."""
        breakage, timeline = self._breakage, self._timeline
        if culprit := self._culprit():
            is_waiting = breakage.told and not culprit.reverter
        else:
            experiment = experiments.read(self._context, breakage.experiment or "")
            is_waiting = bool(breakage.issue or (experiment and experiment.active))
        if not is_waiting:
            return True
        return bool(health(timeline.health_of_jobs(breakage), timeline.line).recovered)

    def advance(self) -> set[int]:
        """Returns the runs with failures that this breakage may no longer explain."""
        before, jobs = self._breakage, self._timeline.health_of_jobs(self._breakage)
        self._update(spots=tuple(each.spot for each in jobs))
        now = health(jobs, self._timeline.line)
        if now.recovered:
            self._close(
                replace(self._breakage, recovered=now.recovered, is_job_gone=now.is_job_gone)
            )
        elif now.red:
            self._pursue(now.red)
        after = self._breakage
        self._note_commits()
        settled = after.recovered or (after.flaky, after.culprit) != (before.flaky, before.culprit)
        return self._latest_failures() if settled else set()

    def _pursue(self, red: FailedShard) -> None:
        self._start_again_if_reverted(red)
        refusal = self._prove()
        self._store(with_suspects(self._context, self._breakage))
        refusal = refusal or self._act()
        self._update(refusal=refusal and refusal.value)
        # A backport's author is often Sheriff itself, so a comment there may reach nobody.
        on_release = self._breakage.branch and self._breakage.told
        stuck = refusal.needs_a_person if refusal else self._breakage.obstacle or on_release
        if stuck:
            self._store(self._breakage.request_issue())
        if self._breakage.issue is not None:
            self._update(issue=issue.open_or_update(self._context, self._breakage, refusal))

    def _start_again_if_reverted(self, red: FailedShard) -> None:
        culprit = self._culprit()
        revert = culprit.reverter if culprit else None
        if revert and self._context.mirror.repository.is_ancestor(revert.sha, red.sha):
            self._store(self._breakage.after_revert(revert.sha, red))

    def _prove(self) -> Refusal | None:
        if self._breakage.experiment is None:
            self._narrow()
            served = self._served_jobs()
            if refusal := why_untested(self._breakage, has_runner=bool(served)):
                return refusal
            self._update(experiment=self._start(*served[0]).id)
        experiment = experiments.read(self._context, self._breakage.experiment or "")
        if experiment and experiment.active:
            return Refusal.UNDER_WAY
        conclusion = experiment.confirmation if experiment else None
        refusal = why_unproven(conclusion, self._breakage.steady)
        if conclusion:
            self._update(flaky=conclusion.verdict == "flaky", culprit=conclusion.culprit)
        return refusal

    def _act(self) -> Refusal | None:
        culprit = self._culprit()
        if culprit is None or self._breakage.told:
            return None
        if refusal := why_spared(culprit.charge()):
            return refusal
        self._store(culprit.tell())
        return None

    def _narrow(self) -> None:
        """Earlier commits' runs may have ended since the failure was first seen."""
        breakage, timeline = self._breakage, self._timeline
        if breakage.outlived:
            return
        for oldest in timeline.since(breakage.first, *breakage.followed)[-1:]:
            if oldest.run_id == breakage.first.run_id and oldest.failure:
                earlier = timeline.before(breakage.first, *breakage.followed)
                first, onset = trace(oldest.failure, earlier)
                if onset.green:
                    self._update(first=first.shard, onset=onset, named_at=breakage.followed[1])

    def _served_jobs(self) -> list[tuple[CiJob, Runner]]:
        """Those that a runner stands in for come before those that can only be re-run."""
        ci = self._timeline.ci
        jobs = filter(None, (ci.jobs.get(spot.last.url) for spot in self._breakage.spots))
        served = [(job, by) for job in jobs if (by := unasked_runner_of(self._context, ci, job))]
        return sorted(served, key=lambda pair: pair[1] is RERUNS)

    def _start(self, job: CiJob, runner: Runner) -> Experiment:
        """Bisects. With no pass on record, the first failure's parent has to show one."""
        breakage, onset = self._breakage, self._breakage.onset
        self._context.mirror.fetch_commit(onset.red)  # a force push may have dropped it
        parents = self._context.mirror.repository.commit(onset.red).parents
        base = onset.green or (*parents, onset.red)[0]
        test = self._timeline.renamed(*breakage.followed, onset.red).test
        lead = replace(breakage.finding.failures[0], test=test)
        seen = FailedTests(job, (lead,))
        request = replace(seen.request(base, onset.red, runner), bisect=True)
        question = hashlib.sha256(f"{base} {onset.red}".encode()).hexdigest()[:8]
        task = seen.task(self._context, self._timeline.ci, request, runner)
        id = f"trunk/{breakage.id}/{question}"
        return experiments.start(self._context, id, task, runner, self._notify)

    def _close(self, breakage: Breakage) -> None:
        context = self._context
        experiment = experiments.read(context, breakage.experiment or "")
        if experiment and experiment.active:
            experiments.cancel(context, experiment, "The branch has recovered.")
        issue.close(context, breakage)
        self._store(breakage)
        kept = context.policy.diagnosis.history_days * 86_400
        breakages.prune(context.database, context.github.name, time.time() - kept)

    def _note_commits(self) -> None:
        """Its suspects, and those from the first that has the failure to the last seen with it."""
        context, breakage, line = self._context, self._breakage, self._timeline.line
        last = min((spot.last.sha for spot in breakage.spots), key=line.age)
        shas = {each.sha for each in breakage.suspects}
        shas.update(line.between(breakage.culprit or breakage.onset.red, last))
        breakages.note_commits(context.database, context.github.name, breakage.id, shas)

    def _latest_failures(self) -> set[int]:
        found = set()
        for shard in (spot.last for spot in self._breakage.spots):
            since = self._timeline.since(shard, *self._breakage.followed)
            found |= set([each.run_id for each in since if each.job_failed][:1])
        return found

    def _culprit(self) -> Culprit | None:
        sha = self._breakage.culprit
        return Culprit(self._context, self._breakage, sha, self._timeline.tip) if sha else None

    def _update(self, **changes: Any) -> None:
        self._store(replace(self._breakage, **changes))

    def _store(self, breakage: Breakage) -> None:
        if breakage != self._breakage:
            context = self._context
            self._breakage = breakages.save(context.database, context.github.name, breakage)
