from collections.abc import Iterator

from bot.commands.lines import command_lines
from bot.config.policy import Policy
from bot.flows.commands import MOST_COMMANDS, AnswerCommand, WrittenIn
from bot.jobs.asked import Asked
from bot.jobs.job import Job
from handlers.events.payloads import CommentEvent, ReviewCommentEvent, ReviewEvent
from handlers.events.router import on

_WRITTEN_IN: dict[str, WrittenIn] = {
    ReviewEvent.event: "review",
    ReviewCommentEvent.event: "review-comment",
}


@on(CommentEvent, "created")
@on(ReviewCommentEvent, "created")
@on(ReviewEvent, "submitted")
def read_commands(event: CommentEvent, policy: Policy) -> Iterator[Job]:
    issue, comment = event.issue, event.comment
    lines = command_lines(comment.body, pytorchbot=policy.cherry_pick.pytorchbot)
    # One past the limit, whose reply says that there is a limit.
    for position, line in enumerate(lines[: MOST_COMMANDS + 1]):
        asked = Asked(
            number=issue.number,
            on_pull=issue.is_pull,
            by=comment.author,
            purpose=f"reply/{comment.id}/{position}",
            posted_at=comment.created_at.timestamp() if comment.created_at else 0,
        )
        yield AnswerCommand(
            repo=event.repo,
            asked=asked,
            line=line,
            position=position,
            comment_id=comment.id,
            by_author=comment.author == issue.author,
            written_in=_WRITTEN_IN.get(event.event, "comment"),
        )
