from typing import Annotated

from bot.commands.command import Access, Arg, Command


class Diagnose(Command):
    """Explains why this pull request's CI failed, or why one job did.
    On an issue, it reads a log pasted there."""

    word = "diagnose"
    access = Access.AUTHOR
    job: Annotated[str | None, Arg("JOB_URL", shape=r"<?https?://\S+|\[.*\]\(\S+")] = None
