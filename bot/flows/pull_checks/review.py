"""From CI's events to an up-to-date check run, comment and history.

An event books a review of its commit, and events that come before it is due share it. The review
finds the commit's pull requests. Each is then reported on as it stands, whatever the event said.
With the gate on, the same look decides the check run, and merge-queue commits get one too.
"""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.ci.results import State
from bot.confirm.probe.test_inventory.model import Collision
from bot.diagnosis.assessment import Assessment, assess
from bot.errors import BadInput, TryLater
from bot.evidence.change import Change
from bot.evidence.ci_history import runs_in
from bot.evidence.gather import Gatherer
from bot.evidence.news import News, is_large_and_running, note_news_of_base
from bot.evidence.reading import rules_of
from bot.experiments.collisions import all_collisions
from bot.flows.pull_checks import (
    explanation,
    gate_check,
    last_look,
    merges,
    report,
    reruns,
    warning,
)
from bot.flows.pull_checks.gate_check import GateTimer
from bot.flows.pull_checks.gate_jobs import PullJob, QueueJob, keep_gate
from bot.flows.pull_checks.recording import record
from bot.github import actions, checks, comments, pulls
from bot.github.actions import WorkflowRun
from bot.github.heads import branch_tested_by, pulls_at
from bot.github.model import Comment, Pull
from bot.github.responses import end_of_reuse
from bot.jobs import writes
from bot.jobs.job import Context, Job
from bot.jobs.throttle import schedule_once
from bot.store import pull_summaries, reviews
from bot.store.pauses import ActivePause
from bot.store.pull_summaries import PullSummary

_RETRY_SECONDS, _POLL_SECONDS = 20, 600


class NoticeResult(Job):
    """A job, a run or another system's check has ended."""

    name = "notice-ci-result"
    sha: str
    failed: bool
    ended_run: int | None = None
    by: str | None = None  # the App whose check it was
    told: WorkflowRun | None = None  # the run that has ended
    in_run: int | None = None  # the job's
    is_rerun: bool = False

    @property
    def key(self) -> str:
        return f"notice {self.sha}"

    def try_at_once(self, context: Context) -> bool:
        return not self.by and self._take_in(context)  # GitHub may have to be asked who we are

    def run(self, context: Context) -> None:
        is_ours = self.by and self.by == context.github.login
        if not (is_ours or self._take_in(context)) and self._was_last(context):
            schedule_review(context, self.sha)

    def _take_in(self, context: Context) -> bool:
        """False if only GitHub can tell whether a review is due."""
        if self.ended_run:
            for sha in reviews.waiting_for(context.database, self.repo, self.ended_run):
                note_news_of_base(context.cache, sha, context.cause)
                schedule_review(context, sha)
        if self.told and last_look.saw_end_of(context, self.told):
            return True
        known = News.of(context.cache, self.sha)
        if (news := self._added_to(known, context.cause)) != known:
            news.save(context.cache)
        if watched := self.failed or _is_watched(context, self.sha):
            schedule_review(context, self.sha)
        return watched or not self.ended_run

    def _added_to(self, news: News, cause: str) -> News:
        if self.told:
            return news.with_run(self.told)
        if self.in_run and not self.is_rerun:
            return replace(news, failures=news.failures | {self.in_run: cause})
        if self.is_rerun:
            return replace(news, rerun=cause)
        return replace(news, elsewhere=cause) if self.failed else news

    def _was_last(self, context: Context) -> bool:
        """While nothing has failed, there is nothing to say before the end."""
        return all(run.conclusion for run in actions.runs_of(context.github, self.sha))


class NoticePull(PullJob):
    """A pull request has another head or base: CI may have run on it, or our comment be stale."""

    name = "notice-pull"
    sha: str
    is_new: bool
    told: PullSummary | None = None

    def try_at_once(self, context: Context) -> bool:
        """A review that is booked will report on it. A gate can't wait for that."""
        booked_by = reviews.booked_by(context.database, self.repo, self.sha, time.time())
        return bool(booked_by) and not context.policy.gate.enabled

    def run(self, context: Context) -> None:
        github = context.github
        if self.told:
            pull_summaries.save(context.database, self.repo, self.told)
        watched = context.policy.gate.enabled or _is_watched(context, self.sha)
        if watched or (not self.is_new and comments.find(github, self.number, report.PURPOSE)):
            report_on(context, pulls.get(github, self.number))


class ReviewCommit(Job):
    name = "review-commit"
    sha: str
    due: float  # makes each booking a job of its own
    in_full: bool = False  # whether to list all of CI again, whatever the news

    @property
    def key(self) -> str:
        return f"review {self.sha}"

    @property
    def can_wait(self) -> bool:
        return True

    def run(self, context: Context) -> None:
        if not self.in_full:
            reviews.begin(context.database, self.repo, self.sha, time.time())
        github, news = context.github, None if self.in_full else _news_to_go_by(context, self.sha)
        runs = runs_in(context, news).at(self.sha)
        if news and (due := last_look.next_due(context, self.sha)) > time.time():
            self._follow_in_full(context, due)
            return
        last_look.note(context, self.sha, runs)
        if news and not context.environment.is_serverless:
            # In case a webhook was lost. All the reviews of a few minutes share one.
            self._follow_in_full(context, end_of_reuse())
        with github.reusing(news.version_of_runs(self.sha) if news else None):
            numbers = {pull.number for pull in pulls_at(github, self.sha, runs)}
        refs = {run.head_branch for run in runs if run.event == "merge_group"}
        # With no runs, nothing else leads to the gate.
        if watch := gate_check.state_of(context, self.sha):
            refs.add(watch.queue_ref)
            numbers |= {watch.number} if watch.number and not watch.queue_ref else set()
        for number in numbers:
            context.enqueue(ReportOnPull(repo=self.repo, number=number, by_news=bool(news)))
        for ref in filter(None, refs if context.policy.gate.enabled else ()):
            context.enqueue(ReportOnQueue(repo=self.repo, sha=self.sha, ref=ref))
        troubled = (run for run in runs if run.conclusion != "success" or run.run_attempt > 1)
        tested = set(map(branch_tested_by, troubled))
        for branch in sorted(filter(None, tested)):
            if branch in context.policy.sync or branch == github.repo.default_branch:
                examine(Change(context, self.sha, branch), news)  # for the history
                break

    def _follow_in_full(self, context: Context, due: float) -> None:
        again = ReviewCommit(repo=self.repo, sha=self.sha, due=due, in_full=True)
        context.queue.put(again.ticket("timer"), due - time.time())

    def give_up(self, context: Context, reason: str) -> None:
        if context.policy.gate.enabled and checks.own(context.github, self.sha, report.CHECK_NAME):
            gate_check.say_failed(context, self.sha, reason)


class ReportOnPull(PullJob):
    name = "report-on-pull"
    alarm: GateTimer | None = None  # if the gate's timer asks
    finishes_command: bool = False  # so that `!diagnose` can open the gate during a pause
    by_news: bool = False  # whether it may list only what webhooks say has changed

    @property
    def unasked(self) -> bool:
        return not self.finishes_command

    def run(self, context: Context) -> None:
        if self.alarm and self.alarm.is_stale(context):
            return
        pull = pulls.get(context.github, self.number)
        if self.alarm and self.alarm.sha != pull.head.sha:
            gate_check.abandon(context, self.alarm.sha)
        news = _news_to_go_by(context, pull.head.sha) if self.by_news else None
        report_on(context, pull, news=news)

    def give_up(self, context: Context, reason: str) -> None:
        if request := merges.waiting(context, self.number):
            merges.end(context, request, reason)
        for each in reruns.waiting(context, self.number):
            reruns.withdraw(context, each, reason)
        super().give_up(context, reason)

    def say_paused(self, context: Context, pause: ActivePause) -> None:
        if merges.waiting(context, self.number) or reruns.waiting(context, self.number):
            context.enqueue(ReportOnPull(repo=self.repo, number=self.number, finishes_command=True))
        elif not (self.alarm and self.alarm.is_stale(context)):
            super().say_paused(context, pause)


class ReportOnQueue(QueueJob):
    name = "report-on-queue"

    def run(self, context: Context) -> None:
        self.keep_gate(context, examine)


def schedule_review(context: Context, sha: str, after: float = 0) -> None:
    schedule_once(
        context, sha, lambda due: ReviewCommit(repo=context.github.name, sha=sha, due=due), after
    )


def look_again(context: Context, number: int, within: float | None = None) -> None:
    """While a command waits, in case no event comes. Looks that fall due together are one."""
    now = time.time()
    due = (now // _POLL_SECONDS + 1) * _POLL_SECONDS
    due = min(due, math.ceil(now + within)) if within else due
    look = ReportOnPull(repo=context.github.name, number=number, finishes_command=True)
    context.queue.put(look.ticket(f"timer/{due}"), due - now + 1)


def examine(change: Change, news: News | None = None) -> Assessment:
    """Gather, judge and record; and come back for whatever could not be known yet."""
    context, gatherer = change.context, Gatherer(change, news)
    assessment = assess(gatherer.facts(), change.blamed, rules_of(context))
    record(change, assessment, gatherer.jobs)
    if any(job.provisional for job in assessment.facts.jobs):
        schedule_review(context, change.sha, after=_RETRY_SECONDS)
    for run_id in assessment.awaited_runs:
        reviews.wait_for(context.database, context.github.name, change.sha, run_id, time.time())
        if actions.run(context.github, run_id).conclusion:  # it ended before anyone was waiting
            schedule_review(context, change.sha, after=_RETRY_SECONDS)
    return assessment


def report_on(
    context: Context, pull: Pull, asked: bool = False, news: News | None = None
) -> tuple[str, Comment] | None:
    """Brings the check and the comment up to date, and returns the verdict with any comment.

    The caller must hold the pull request's key.
    """
    github, change = context.github, Change.of(context, pull)
    assessment = examine(change, news)
    if reruns.carry_on(change, assessment):
        assessment = examine(change)
    if context.policy.gate.enabled:
        again = partial(ReportOnPull, repo=github.name, finishes_command=asked)
        keep_gate(pull, change, assessment, examine, again)
    elif asked or _is_watched(context, change.sha) or assessment.in_state(State.FAILED):
        report.put_check(change, assessment)
    # A late log or baseline may yet excuse a failure, and a comment can't be unsent.
    needs_author = any(not job.provisional for job in assessment.unexcused)
    policy = context.policy.diagnosis
    speaks_up = needs_author and policy.automatic and policy.comment and pull.state == "open"
    comment = None
    if asked or speaks_up or comments.find(github, pull.number, report.PURPOSE):
        text = report.comment(change, assessment, collisions=_collisions(pull, change, assessment))
        text = explanation.added_to(text, change, assessment)
        if (latest := pulls.get(github, pull.number)).head.sha != pull.head.sha:
            # Someone pushed while the logs were being read.
            return report_on(context, latest, asked)
        comment = writes.comment(context, pull.number, report.PURPOSE, text)
        explanation.ask_for(change, assessment, ReportOnPull.name)
    warning.warn(change, assessment, comment)
    if (wait := merges.advance(change, assessment)) or reruns.need_a_look(change, assessment):
        look_again(context, pull.number, wait)
    if asked and any(job.provisional for job in assessment.facts.jobs):
        # The next review would leave the command's reply as it is, and a pause holds it back.
        raise TryLater("A log or a baseline can't be had yet.", _RETRY_SECONDS)
    return (report.title(assessment), comment) if comment else None


def _collisions(pull: Pull, change: Change, assessment: Assessment) -> Sequence[Collision]:
    """A log shows one colliding name. An audit finds the rest, and has this report made again."""
    causes = {each.finding.cause for each in assessment.findings if not each.outcome.excuses}
    again = ReportOnPull(repo=change.context.github.name, number=pull.number)
    with suppress(BadInput):  # git has lost a commit: the diagnosis stands without the list
        if "test-name-collision" in causes and pull.state == "open" and change.merge_base:
            return all_collisions(change.context, change.merge_base, change.sha, again, pull)
    return ()


def _news_to_go_by(context: Context, sha: str) -> News | None:
    news = News.of(context.cache, sha)
    runs = runs_in(context, news)
    ignored = context.policy.gate.ignore
    return news if is_large_and_running(runs.judged_at(sha, ignored)) else None


def _is_watched(context: Context, sha: str) -> bool:
    booked = reviews.ever_booked(context.database, context.github.name, sha)
    return booked or bool(gate_check.state_of(context, sha) or last_look.next_due(context, sha))
