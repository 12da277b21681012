from typing import ClassVar

from bot.commands.command import Command
from bot.commands.confirm import Device, Sha, Tests


class Fix(Command):
    """Looks for a patch that makes the failing tests pass, and proves it on a runner.
    A fork's pull request needs the SHA."""

    word = "fix"
    needs_server: ClassVar[bool] = True
    sha: Sha = None
    tests: Tests = ()
    device: Device = None
    # The confirmation that it begins with has neither.
    narrow: ClassVar[bool] = False
    keep_tests: ClassVar[bool] = False
