from typing import Annotated

from bot.commands.command import Arg, Command


class Sync(Command):
    """Runs the release sync now, for one branch or for all."""

    word = "sync"
    branch: Annotated[str | None, Arg("BRANCH")] = None
