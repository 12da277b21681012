"""From a line in a comment to its reply."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from bot.commands.audit import Audit
from bot.commands.bisect import Bisect
from bot.commands.cancel import Cancel
from bot.commands.catalogue import COMMANDS
from bot.commands.cherry_pick import CherryPick
from bot.commands.command import Access, Command
from bot.commands.confirm import Confirm
from bot.commands.diagnose import Diagnose
from bot.commands.fix import Fix
from bot.commands.help import Help
from bot.commands.merge import Merge
from bot.commands.parser import parse
from bot.commands.pause import Pause
from bot.commands.rerun import Rerun
from bot.commands.resume import Resume
from bot.commands.revert import Revert
from bot.commands.sync import Sync
from bot.comments.render import render
from bot.errors import BadInput
from bot.flows.audit.start import audit
from bot.flows.backports.command import cherry_pick
from bot.flows.backports.sync.run import sync_now
from bot.flows.backports.unopened import note_unauthorised
from bot.flows.cancel import apply_later_cancel, cancel
from bot.flows.confirm.commands import confirm
from bot.flows.confirm.fix import fix
from bot.flows.pause import pause, resume
from bot.flows.pull_checks.command import diagnose
from bot.flows.pull_checks.merge_command import merge
from bot.flows.pull_checks.rerun_command import rerun
from bot.flows.reverts.command import revert
from bot.github import comments, pulls
from bot.github.refusals import Refused
from bot.jobs.asked import Asked
from bot.jobs.job import Context, Job

MOST_COMMANDS = 10  # in one comment
_MOST_FOR_OUTSIDERS = 2  # each reply spends one of the 500 writes that GitHub allows an hour

WrittenIn = Literal["comment", "review", "review-comment"]


class AnswerCommand(Job):
    name = "answer-command"
    asked: Asked
    line: str
    position: int  # among the comment's commands, from 0
    comment_id: int
    by_author: bool  # of the issue or pull request
    written_in: WrittenIn = "comment"

    @property
    def key(self) -> str:
        return self.asked.key

    def run(self, context: Context) -> None:
        if self.asked.by == context.github.login:
            return None
        if self.position >= _MOST_FOR_OUTSIDERS and not context.github.can_write(self.asked.by):
            return context.note_refusal("Without write access, two commands in a comment are run.")
        if self.position >= MOST_COMMANDS:
            raise BadInput(
                f"Only a comment's first {MOST_COMMANDS} commands are run. "
                "Please post the rest in another comment."
            )
        command = parse(self.line)
        if not self._allowed(context, command):
            return self._turn_away(context, command)
        if command.needs_server and context.environment.is_serverless:
            raise BadInput(
                f"`!{command.word}` needs Sheriff's server, and here it runs as a workflow. "
                "`!help` lists what works."
            )
        self._acknowledge(context)
        _ANSWERS[type(command)](context, self.asked, command)
        return apply_later_cancel(context, self.asked)

    def give_up(self, context: Context, reason: str) -> None:
        self.asked.refuse(context, reason)

    def _turn_away(self, context: Context, command: Command) -> None:
        reason = f"`{self.asked.by}` has no write access."
        context.note_refusal(reason)
        refusal = render("commands/not_allowed", command=command, login=self.asked.by)
        self.asked.reply(context, refusal)
        if isinstance(command, CherryPick) and self.by_author and not command.source:
            note_unauthorised(context, self.asked, command.onto, reason)

    def _acknowledge(self, context: Context) -> None:
        if self.written_in != "review":  # whose text the REST API can't react to
            with suppress(Refused):  # a locked thread takes no reactions, yet the command stands
                comments.react(context.github, self.comment_id, "+1", self.written_in != "comment")

    def _allowed(self, context: Context, command: Command) -> bool:
        if command.access is Access.ANYONE:
            return True
        if self.by_author and self.asked.on_pull:
            if command.access is Access.AUTHOR:
                return True
            if command.access is Access.AUTHOR_UNLESS_FORK:
                # Only a fork's code needs approval. A SHA may name a commit that never landed.
                pull = pulls.get(context.github, self.asked.number)
                if not pull.from_fork or (pull.merged_at and not getattr(command, "sha", None)):
                    return True
        return context.github.can_write(self.asked.by)


def list_commands(context: Context, asked: Asked, command: Help) -> None:
    is_serverless = context.environment.is_serverless
    lacking = [each for each in COMMANDS.values() if each.needs_server and is_serverless]
    working = [each for each in COMMANDS.values() if each not in lacking]
    asked.reply(context, render("commands/help", commands=working, lacking=lacking))


# What carries out each command, once it is authorised. It replies, or raises BadInput.
_ANSWERS: dict[type[Command], Callable[[Context, Asked, Any], None]] = {
    Audit: audit,
    Bisect: confirm,
    Cancel: cancel,
    CherryPick: cherry_pick,
    Confirm: confirm,
    Diagnose: diagnose,
    Fix: fix,
    Help: list_commands,
    Merge: merge,
    Pause: pause,
    Rerun: rerun,
    Resume: resume,
    Revert: revert,
    Sync: sync_now,
}
