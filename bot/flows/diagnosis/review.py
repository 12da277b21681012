"""From CI's events to an up-to-date check run, comment and history.

An event books a review of its commit, and events that come before it is due share it. The review
finds the commit's pull requests. Each is then reported on as it stands, whatever the event said.
"""

import time

from bot.diagnosis.assessment import Assessment, assess
from bot.diagnosis.ci import State
from bot.flows.diagnosis import history, tell
from bot.flows.diagnosis.change import Change
from bot.flows.diagnosis.gather import Gatherer
from bot.flows.diagnosis.reading import rules_of
from bot.flows.job import Context, Job
from bot.github import actions, comments, pulls
from bot.github.heads import is_trunks, pulls_at
from bot.github.model import Comment, Pull
from bot.store import reviews

_RETRY_SECONDS = 20


class NoticeResult(Job):
    """A job, a run or another system's check has ended."""

    name = "notice-ci-result"
    sha: str
    failed: bool
    ended_run: int | None = None
    by: str | None = None  # the App whose check it was

    @property
    def key(self) -> str:
        return f"notice {self.sha}"

    def run(self, context: Context) -> None:
        if self.by and self.by == context.github.login:
            return
        if self.ended_run:
            for sha in reviews.waiting_for(context.database, self.repo, self.ended_run):
                book_review(context, sha)
        watched = self.failed or reviews.ever_booked(context.database, self.repo, self.sha)
        if watched or (self.ended_run and self._was_last(context)):
            book_review(context, self.sha)

    def _was_last(self, context: Context) -> bool:
        """While nothing has failed, there is nothing to say before the end."""
        return all(run.conclusion for run in actions.runs_of(context.github, self.sha))


class NoticePull(Job):
    """A pull request has another head or base: CI may have run on it, or our comment be stale."""

    name = "notice-pull"
    number: int
    sha: str
    is_new: bool

    @property
    def key(self) -> str:
        return f"#{self.number}"

    @property
    def unasked(self) -> bool:
        return True

    def run(self, context: Context) -> None:
        github = context.github
        watched = reviews.ever_booked(context.database, self.repo, self.sha)
        if watched or (not self.is_new and comments.find(github, self.number, tell.PURPOSE)):
            report(context, pulls.get(github, self.number))


class ReviewCommit(Job):
    name = "review-commit"
    sha: str
    due: float  # makes each booking a job of its own

    @property
    def key(self) -> str:
        return f"review {self.sha}"

    def run(self, context: Context) -> None:
        reviews.begin(context.database, self.repo, self.sha, time.time())
        github = context.github
        runs = actions.runs_of(github, self.sha)
        for pull in pulls_at(github, self.sha, runs):
            context.enqueue(ReportOnPull(repo=self.repo, number=pull.number))
        on_trunk = (run for run in runs if is_trunks(github, run))
        if any(run.conclusion != "success" or run.run_attempt > 1 for run in on_trunk):
            examine(Change(context, self.sha, github.repo.default_branch))  # for the history


class ReportOnPull(Job):
    name = "report-on-pull"
    number: int

    @property
    def key(self) -> str:
        return f"#{self.number}"

    @property
    def unasked(self) -> bool:
        return True

    def run(self, context: Context) -> None:
        report(context, pulls.get(context.github, self.number))


def book_review(context: Context, sha: str, after: float = 0) -> None:
    repo, now = context.github.name, time.time()
    gap = context.policy.diagnosis.update_seconds
    if due := reviews.book(context.database, repo, sha, context.cause, now + after, gap):
        context.enqueue(ReviewCommit(repo=repo, sha=sha, due=due), delay=max(due - now, 0))


def examine(change: Change) -> Assessment:
    """Gather, judge and record; and come back for whatever could not be known yet."""
    context, gatherer = change.context, Gatherer(change)
    assessment = assess(gatherer.facts(), change.blame, rules_of(context))
    history.record(change, assessment, gatherer.jobs)
    if any(job.provisional for job in assessment.facts.jobs):
        book_review(context, change.sha, after=_RETRY_SECONDS)
    for run_id in gatherer.baselines.awaited if assessment.unexcused else ():
        reviews.wait_for(context.database, context.github.name, change.sha, run_id, time.time())
        if actions.run(context.github, run_id).conclusion:  # it ended before anyone was waiting
            book_review(context, change.sha, after=_RETRY_SECONDS)
    return assessment


def report(context: Context, pull: Pull, asked: bool = False) -> tuple[str, Comment] | None:
    """Returns the verdict and the comment, if there is one. Hold the pull request's key."""
    github, change = context.github, Change.of(context, pull)
    assessment = examine(change)
    watched = reviews.ever_booked(context.database, github.name, change.sha)
    if asked or watched or assessment.in_state(State.FAILED):
        tell.put_check(change, assessment)
    # A late log or baseline may yet excuse a failure, and a comment can't be unsent.
    needs_author = any(not job.provisional for job in assessment.unexcused)
    policy = context.policy.diagnosis
    speaks_up = needs_author and policy.automatic and policy.comment and pull.state == "open"
    if not (asked or speaks_up or comments.find(github, pull.number, tell.PURPOSE)):
        return None
    text = tell.comment(change, assessment)
    if (latest := pulls.get(github, pull.number)).head.sha != pull.head.sha:
        return report(context, latest, asked)  # someone pushed while the logs were being read
    return tell.title(assessment), comments.put(github, pull.number, tell.PURPOSE, text)
