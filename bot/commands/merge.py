from typing import Annotated

from bot.commands.command import Arg, Command


class Merge(Command):
    """Merges this commit once the gate is clear.
    With `-i` it passes over unknown and untested jobs, but never over a failure of its own."""

    word = "merge"
    needs_server = is_final = True
    ignoring: Annotated[bool, Arg(flags=("-i", "--ignore-current"))] = False
