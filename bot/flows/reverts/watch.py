"""The watch's jobs, for trunk and release branches.

An event only says where to look: each job reads how things stand now.
"""

import time

from bot.evidence.news import FEW_RUNS, note_news_of_workflow
from bot.experiments import experiments
from bot.flows.reverts.discover import BreakageFinder
from bot.flows.reverts.results import note_listed
from bot.flows.reverts.timeline import Timeline
from bot.flows.reverts.tracker import BreakageTracker
from bot.github import actions
from bot.github.responses import end_of_reuse
from bot.jobs.job import Context, Unasked
from bot.jobs.throttle import schedule_once
from bot.store import breakages, reviews

KEY = "trunk"  # guards breakages, their issues and comments, and revert pull requests
_RETRY_SECONDS = 20


class _Watching(Unasked):
    @property
    def key(self) -> str:
        return KEY

    @property
    def priority(self) -> int:
        return 2  # after a person's `!revert`


class NoticeTrunkRun(_Watching):
    """One of its jobs has failed, or it has ended. A burst of these costs one look."""

    name = "notice-trunk-run"
    run_id: int
    failed: bool

    def run(self, context: Context) -> None:
        if self.failed or breakages.unrecovered(context.database, self.repo):
            _schedule_look(context, self.run_id)


class LookAtRun(_Watching):
    name = "look-at-trunk-run"
    run_id: int
    due: float = 0  # makes each booking a job of its own

    def run(self, context: Context) -> None:
        reviews.begin(context.database, self.repo, _booking(self.run_id), time.time())
        if not context.policy.trunk.watch:
            return
        run, trunk = actions.run(context.github, self.run_id), context.github.repo.default_branch
        if not context.policy.watches(run.head_branch, trunk):
            return
        workflow = run.workflow_id
        timeline = Timeline(context, None if run.head_branch == trunk else run.head_branch)
        version = note_news_of_workflow(context.cache, timeline.branch, workflow)
        with context.github.reusing(version):
            for listed in timeline.listed(workflow, self.run_id):
                note_listed(context, listed.run, (*listed.jobs, *listed.skipped))
            BreakageFinder(context, timeline).take_in(timeline.failures_in(workflow, self.run_id))
        for breakage in breakages.unrecovered(context.database, self.repo):
            shards = (spot.last for spot in breakage.spots if breakage.branch == timeline.release)
            if any(e.workflow == workflow or timeline.has_lost_workflow(e) for e in shards):
                context.enqueue(FollowBreakage(repo=self.repo, breakage=breakage.id, by_news=True))
        if timeline.late:
            _schedule_look(context, self.run_id, after=_RETRY_SECONDS)


class FollowBreakage(_Watching):
    name = "follow-breakage"
    breakage: str
    from_runner: bool = False  # the news is the experiment's, and not CI's
    by_news: bool = False  # whether it may list only the workflows that have been heard from

    def run(self, context: Context) -> None:
        breakage = breakages.get(context.database, self.repo, self.breakage)
        if not breakage or breakage.recovered or not context.policy.trunk.watch:
            return
        experiment = experiments.read(context, breakage.experiment or "")
        if self.from_runner and experiment and experiment.active and breakage.issue is None:
            return  # progress, with nowhere to show it
        notify = FollowBreakage(repo=self.repo, breakage=self.breakage, from_runner=True)
        by_news = self.by_news and len({e.last.workflow for e in breakage.spots}) > FEW_RUNS
        tracker = BreakageTracker(context, breakage, notify, by_news)
        if by_news and tracker.may_decide():
            tracker = BreakageTracker(context, breakage, notify)
        elif by_news and not context.environment.is_serverless:  # in case a webhook was lost
            due, in_full = end_of_reuse(), FollowBreakage(repo=self.repo, breakage=self.breakage)
            context.queue.put(in_full.ticket(f"timer/{due}"), due - time.time())
        for run_id in tracker.advance():
            context.enqueue(LookAtRun(repo=self.repo, run_id=run_id))


def _schedule_look(context: Context, run_id: int, after: float = 0) -> None:
    repo = context.github.name
    schedule_once(
        context, _booking(run_id), lambda due: LookAtRun(repo=repo, run_id=run_id, due=due), after
    )


def _booking(run_id: int) -> str:
    return f"trunk/{run_id}"
