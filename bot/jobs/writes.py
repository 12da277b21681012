"""One writer at a time for each branch, comment and check run.

A job's key names one thing, but jobs under different keys reach the same others: a sync and a
request make the same pick, and two pull requests can share a head. So a write holds a lock from
its look to its end. Where locks nest, the order is: sync, branch, landing, places, and any
one other.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from bot.errors import InDoubt
from bot.github import checks, comments
from bot.github.checks import Annotation
from bot.github.model import Comment
from bot.github.refusals import Refused
from bot.jobs.job import Context, OnThread
from bot.store import locks

LATEST_WRITE = 600  # seconds after its answer was lost


def lock(context: Context, thing: str) -> AbstractContextManager[None]:
    return locks.held(context.database, f"{thing} in {context.github.name.lower()}")


def on_branch(context: Context, branch: str) -> AbstractContextManager[None]:
    """Covers the branch's pull request and its record too."""
    return lock(context, f"the branch {branch}")


def on_landing(context: Context, landing: str, target: str) -> AbstractContextManager[None]:
    """One of trunk's commits can reach a target by two branches: as a pick, or a sync's revert."""
    return lock(context, f"bringing {landing} to {target}")


def on_places(context: Context, target: str) -> AbstractContextManager[None]:
    """From counting the pull requests that `max_open_prs` limits, to opening one more."""
    return lock(context, f"the open pull requests of {target}")


def comment(context: Context, number: int, purpose: str, text: str) -> Comment:
    try:
        with _on_comment(context, number, purpose):
            return comments.put(context.github, number, purpose, text)
    except InDoubt:  # GitHub may carry it out even after it has been repeated
        sweep = RemoveTwins(repo=context.github.name, number=number, purpose=purpose)
        context.enqueue(sweep, delay=LATEST_WRITE)
        raise


class RemoveTwins(OnThread):
    name = "remove-twin-comments"
    purpose: str

    def run(self, context: Context) -> None:
        with _on_comment(context, self.number, self.purpose):
            comments.only(context.github, self.number, self.purpose)


def _on_comment(context: Context, number: int, purpose: str) -> AbstractContextManager[None]:
    return lock(context, f"the comment {purpose} on #{number}")


def check(
    context: Context,
    sha: str,
    name: str,
    conclusion: str | None,
    title: str,
    summary: str,
    annotations: Sequence[Annotation] = (),
) -> None:
    """A refusal stops nothing: comments and drafts stand without their checks."""
    if not context.github.is_app:  # GitHub takes none from a machine account
        return
    try:
        with lock(context, f"the check {name} on {sha}"):
            checks.put(context.github, sha, name, conclusion, title, summary, annotations)
    except Refused as refusal:
        context.note_refusal(f"The check `{name}` was not written. {refusal}")
