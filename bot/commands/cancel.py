from bot.commands.command import Command


class Cancel(Command):
    """Ends what this thread has waiting: test runs, re-runs, picks and a merge."""

    word = "cancel"
