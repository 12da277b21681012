"""Pull requests that bring a change to a branch under another name than its pick would have."""

from collections.abc import Iterable

from bot.github import pulls
from bot.github.model import Pull
from bot.history import messages
from bot.history.messages import PullRef
from bot.jobs.job import Context
from bot.store import proposals


class ExistingBackports:
    """The pull requests into a branch, by the change that each brings.

    Sheriff's are known by what they carry. A person's counts while it is open, if it says that it
    is a backport of the original, or has the original's title.
    """

    def __init__(self, context: Context, target: str, into_target: Iterable[Pull]) -> None:
        home = context.github.name
        records = {each.number: each for each in proposals.onto(context.database, home, target)}
        self._by_landing: dict[str | None, Pull] = {}
        self._by_claim: dict[PullRef | str, Pull] = {}
        for pull in sorted(into_target, key=lambda each: each.number):
            if pull.number in records:
                self._by_landing[records[pull.number].landing] = pull
            elif pull.state == "open" and pull.author != context.github.login:
                self._by_claim[messages.title(pull.title) or pull.title] = pull
                for cited in messages.backported_pulls(f"{pull.title}\n{pull.body}"):
                    self._by_claim[PullRef((cited.repository or home).lower(), cited.number)] = pull

    def carrying(self, landing: str) -> Pull | None:
        return self._by_landing.get(landing)

    def by_hand(self, repo: str, number: int, title: str) -> Pull | None:
        cited = self._by_claim.get(PullRef(repo.lower(), number))
        return cited or self._by_claim.get(messages.title(title))


def note_route(context: Context, landing: str, target: str, branch: str) -> None:
    """Before a pull request is opened, since a job that is cut short leaves it with no record."""
    context.state.put(_route(landing, target), str, branch)


def by_another_route(context: Context, landing: str, target: str, branch: str) -> Pull | None:
    """Sheriff's latest try at bringing this landing, unless that was by `branch` too."""
    noted = context.state.get(_route(landing, target), str)
    if noted is None or noted == branch:
        return None
    opened = pulls.from_branch(context.github, noted)
    return next((pull for pull in opened if pull.base.ref == target), None)


def _route(landing: str, target: str) -> str:
    return f"route/{landing}/{target}"
