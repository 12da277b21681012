"""The failures that Sheriff expects, and explains to a person."""


class BadInput(Exception):
    """Something that the user can put right. The message is one line: the cause, and the remedy.

    The command line prints it and exits 2; the server replies with it and does not retry.
    """
