from bot.commands.command import Access, Command
from bot.commands.confirm import Sha


class Audit(Command):
    """Finds the tests that this change breaks, hides, removes or skips, with no GPU.
    A fork's pull request needs the SHA."""

    word = "audit"
    access = Access.AUTHOR_UNLESS_FORK
    needs_server = True
    sha: Sha = None
