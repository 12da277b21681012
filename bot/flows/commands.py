"""From a line in a comment to its reply."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from bot.commands.command import Access, Command, known_commands
from bot.commands.help import Help
from bot.commands.parser import parse
from bot.comments.render import render
from bot.errors import BadInput
from bot.flows import writes
from bot.flows.job import Context, Job
from bot.github import comments
from bot.github.api import Refused

MOST_COMMANDS = 10  # in one comment
_MOST_FOR_OUTSIDERS = 2  # each reply spends one of the 500 writes that GitHub allows an hour


class Asked(BaseModel):
    """Who asked for something, and where the one reply belongs."""

    model_config = ConfigDict(frozen=True)
    number: int  # of the issue or pull request
    on_pull: bool
    by: str
    purpose: str  # the reply's hidden id

    @property
    def key(self) -> str:
        """The job key under which a thread's commands take turns."""
        return f"#{self.number}"

    @property
    def place(self) -> tuple[int, int]:
        """Of a command in a comment: the comment's id, and the command's position in it."""
        _, comment_id, position = self.purpose.split("/")
        return int(comment_id), int(position)

    def reply(self, context: Context, text: str) -> None:
        """A second reply replaces the first."""
        writes.comment(context, self.number, self.purpose, text)

    def refuse(self, context: Context, reason: str) -> None:
        self.reply(context, render("commands/failed", reason=reason))


C = TypeVar("C", bound=Command)
Answer = Callable[[Context, Asked, C], None]
_ANSWERS: dict[type[Command], Answer[Any]] = {}


def answers(kind: type[C]) -> Callable[[Answer[C]], Answer[C]]:
    """Marks what carries out an authorised command. It replies, or raises BadInput."""

    def register(answer: Answer[C]) -> Answer[C]:
        _ANSWERS[kind] = answer
        return answer

    return register


class AnswerCommand(Job):
    name = "answer-command"
    asked: Asked
    line: str
    position: int  # among the comment's commands, from 0
    comment_id: int
    by_author: bool  # of the issue or pull request

    @property
    def key(self) -> str:
        return self.asked.key

    def run(self, context: Context) -> None:
        if self.asked.by == context.github.login:
            return None
        if self.position >= _MOST_FOR_OUTSIDERS and not context.github.can_write(self.asked.by):
            return None
        if self.position >= MOST_COMMANDS:
            raise BadInput(
                f"Only a comment's first {MOST_COMMANDS} commands are run. "
                "Please post the rest in another comment."
            )
        command = parse(self.line)
        if not self._allowed(context, command.access):
            refusal = render("commands/not_allowed", command=command, login=self.asked.by)
            return self.asked.reply(context, refusal)
        with suppress(Refused):  # a locked thread takes no reactions, yet the command stands
            comments.react(context.github, self.comment_id, "+1")
        return _ANSWERS[type(command)](context, self.asked, command)

    def give_up(self, context: Context, reason: str) -> None:
        self.asked.refuse(context, reason)

    def _allowed(self, context: Context, access: Access) -> bool:
        if access is Access.ANYONE:
            return True
        if access is Access.AUTHOR and self.by_author and self.asked.on_pull:
            return True
        return context.github.can_write(self.asked.by)


@answers(Help)
def list_commands(context: Context, asked: Asked, command: Help) -> None:
    asked.reply(context, render("commands/help", commands=known_commands().values()))
