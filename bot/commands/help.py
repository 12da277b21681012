from bot.commands.command import Access, Command


class Help(Command):
    """Lists the commands."""

    word = "help"
    access = Access.ANYONE
