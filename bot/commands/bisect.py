from bot.commands.command import Command
from bot.commands.confirm import Device, KeepTests, Narrow, Sha, Tests


class Bisect(Command):
    """Finds the commit that broke the failing tests: in this pull request while it is open,
    and otherwise on trunk."""

    word = "bisect"
    sha: Sha = None
    tests: Tests = ()
    device: Device = None
    narrow: Narrow = False
    keep_tests: KeepTests = False
