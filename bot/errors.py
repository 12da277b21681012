"""The failures that Sheriff expects, and explains to a person."""

PERMISSIONS_KEY = "`permissions:`"


class BadInput(Exception):
    """Something that the user can put right. The message is one line: the cause, and the remedy.

    The command line prints it and exits 2; the server replies with it and does not retry.
    """


class TryLater(Exception):
    """GitHub or the network is unwell for now. The job runs again, after `seconds` if given."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class InDoubt(TryLater):
    """A write got no clear answer. GitHub may have carried it out, or may yet."""


class Wait(TryLater):
    """Nothing is wrong, but it is not this job's turn. Waiting uses up none of its attempts."""


class RateLimited(Wait):
    """`stated` is false if GitHub didn't say for how long, and `seconds` is a guess."""

    def __init__(self, seconds: float, stated: bool = True) -> None:
        super().__init__("GitHub's rate limit was reached.", seconds)
        self.stated = stated


def how_to_permit(*lines: str) -> str:
    """The remedy for a workflow whose token lacks permissions, each as in `checks: write`."""
    named = " and ".join(f"`{line}`" for line in lines)
    return (
        f"Add {named} under {PERMISSIONS_KEY} in the workflow, or to the App whose token it uses."
    )
