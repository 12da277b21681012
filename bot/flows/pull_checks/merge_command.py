"""`!merge`."""

from bot.commands.merge import Merge
from bot.comments.render import render
from bot.errors import BadInput
from bot.flows.pull_checks import merges
from bot.flows.pull_checks.merges import MergeRequest
from bot.flows.pull_checks.review import ReportOnPull
from bot.github import pulls
from bot.jobs.asked import Asked
from bot.jobs.job import Context


def merge(context: Context, asked: Asked, command: Merge) -> None:
    if not asked.on_pull:
        raise BadInput("An issue has nothing to merge. Post `!merge` on the pull request.")
    last = merges.last_request(context, asked.number)
    if last is None or last.asked != asked:
        _begin(context, asked, command, last)
    look = ReportOnPull(repo=context.github.name, number=asked.number, finishes_command=True)
    context.enqueue(look)


def _begin(context: Context, asked: Asked, command: Merge, last: MergeRequest | None) -> None:
    pull = pulls.get(context.github, asked.number)
    request = MergeRequest(asked, pull.head.sha, pull.base.ref, command.ignoring)
    try:
        merges.check(context, request, pull)
        if last and last.asked.follows(asked):
            raise BadInput("A later `!merge` has taken its place.")
    except BadInput as obstacle:
        context.note_refusal(obstacle)
        asked.reply(context, render("merges/refused", reason=obstacle))
        return
    if last and not last.is_over:
        merges.end(context, last, "A later `!merge` has taken its place.")
    asked.reply(context, render("merges/waiting", request=request))
    merges.save(context, request)
