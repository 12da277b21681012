from bot.commands.command import Command


class Resume(Command):
    """Ends a pause, and catches up on what it held back."""

    word = "resume"
