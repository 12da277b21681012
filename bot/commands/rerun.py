from typing import Annotated

from bot.commands.command import Access, Arg, Command


class Rerun(Command):
    """Re-runs this pull request's failed jobs, or those that you name."""

    word = "rerun"
    access = Access.AUTHOR
    jobs: Annotated[tuple[str, ...], Arg("JOB", repeats=True)] = ()
