from bot.commands.command import Command


class Pause(Command):
    """Stops all that Sheriff does unasked in this repository. Commands still work."""

    word = "pause"
