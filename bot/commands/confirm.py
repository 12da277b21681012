from typing import Annotated

from bot.commands.command import Arg, Command

Sha = Annotated[str | None, Arg("SHA", shape="[0-9a-f]{7,40}")]
Tests = Annotated[tuple[str, ...], Arg("TEST", shape="(?!https?://).+")]
Device = Annotated[str | None, Arg("DEVICE", ("--device",))]
Narrow = Annotated[bool, Arg(flags=("--narrow",))]
KeepTests = Annotated[bool, Arg(flags=("--keep-tests",))]


class Confirm(Command):
    """Runs the failing tests with and without this change, and says whether it is to blame.
    A fork's pull request needs the SHA."""

    word = "confirm"
    sha: Sha = None
    tests: Tests = ()
    device: Device = None
    narrow: Narrow = False
    keep_tests: KeepTests = False
