from typing import Annotated

from bot.commands.command import Arg, Command

_CLASSES = ("nosignal", "ignoredsignal", "landrace", "weird", "ghfirst", "autorevert")


class Revert(Command):
    """Opens a pull request that reverts what this one landed. Put the reason in quotes."""

    word = "revert"
    reason: Annotated[str, Arg("REASON", ("-m", "--message"), shape=r"\s*\S.*")]
    classification: Annotated[
        str | None, Arg("CLASS", ("-c", "--classification"), choices=_CLASSES)
    ] = None
