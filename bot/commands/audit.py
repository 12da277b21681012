from bot.commands.command import Command
from bot.commands.confirm import Sha


class Audit(Command):
    """Finds the tests that this change breaks, hides, removes or skips, with no GPU.
    A fork's pull request needs the SHA."""

    word = "audit"
    sha: Sha = None
