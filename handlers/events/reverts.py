from collections.abc import Iterator

from bot.config.policy import Policy
from bot.diagnosis.bot_comments import accused_commit, asks_for_revert, is_one_of
from bot.flows.reverts.commits import ReadRevertCommit
from bot.flows.reverts.diagnose import DiagnoseRevert
from bot.history.messages import reversal
from bot.jobs.job import Job
from handlers.events.payloads import CommentEvent, PushEvent
from handlers.events.router import on


@on(CommentEvent, "created")
def answer_autorevert(event: CommentEvent, policy: Policy) -> Iterator[Job]:
    comment, trusted = event.comment, is_one_of(event.comment.author, policy.reverts.accounts)
    if trusted and event.issue.pull_url and asks_for_revert(comment.body):
        yield DiagnoseRevert(
            repo=event.repo,
            number=event.issue.number,
            text=comment.body,
            accused=accused_commit(comment.body),
            comment_id=comment.id,
        )


@on(PushEvent)
def answer_revert_commits(event: PushEvent, policy: Policy) -> Iterator[Job]:
    if policy.reverts.commits and event.branch == event.trunk:
        for commit in event.commits:
            if (claim := reversal(commit.message)) and claim.announced:
                yield ReadRevertCommit(repo=event.repo, sha=commit.id, message=commit.message)
