"""Pull requests that bring a change to a branch under another name than its pick would have."""

from collections.abc import Iterable, Sequence

from bot.git.patches import changed_paths
from bot.git.repository import Commit
from bot.github import pulls
from bot.github.model import Pull
from bot.history import likeness, messages
from bot.history.branch import status_on
from bot.history.effects import adds_nothing
from bot.history.landing import Landing
from bot.history.messages import PullRef
from bot.history.revisions import changed_files
from bot.jobs.job import Context
from bot.store import proposals

_MOST_COMPARED = 30  # open pull requests, each of which is fetched once
_MOST_COMMITS = 10  # a longer one merges upstream or carries a fork, and may take weeks
_FEW = ("--no-merges", f"--max-count={_MOST_COMMITS + 1}")


class ExistingBackports:
    """The pull requests into a branch, by the change that each brings.

    Sheriff's are known by what they carry. A person's counts while it is open, if it says that it
    is a backport of the original; or if it changes the original's files, and has its number
    or, citing no other, its title. Anyone's counts while it is open and makes the whole change.
    """

    def __init__(self, context: Context, target: str, into_target: Iterable[Pull]) -> None:
        self._context, self._home = context, context.github.name
        records = {e.number: e for e in proposals.onto(context.database, self._home, target)}
        self._by_landing: dict[str | None, Pull] = {}
        self._by_citation: dict[PullRef, Pull] = {}
        self._persons: list[Pull] = []
        self._open: list[Pull] = []
        for pull in sorted(into_target, key=lambda each: each.number):
            if pull.state == "open":
                self._open.append(pull)
            if pull.number in records:
                self._by_landing[records[pull.number].landing] = pull
            elif pull.state == "open" and not context.github.is_own(pull.author):
                self._add_persons(pull)

    def carrying(self, *ids: str) -> Pull | None:
        return next(filter(None, map(self._by_landing.get, ids)), None)

    def by_hand(self, landing: Landing, title: str) -> Pull | None:
        own = list(map(self._in_full, landing.pulls))
        if cited := next(filter(None, map(self._by_citation.get, own)), None):
            return cited
        numbers, title = {each.number for each in own}, messages.title(title)
        issues = {each.number for each in messages.cited_pulls(title)}  # as in "Fixed #12"
        for pull in self._persons:
            text = f"{pull.title}\n{pull.body}"
            if _is_picked_from(text, landing):
                return pull
            cited_here = {each.number for each in messages.cited_pulls(text)} - (issues - numbers)
            is_alike = cited_here & numbers if cited_here else messages.title(pull.title) == title
            is_revert = messages.is_revert(pull.title) and messages.title(pull.title) != title
            if is_alike and not is_revert and self._shares_a_file(pull, landing):
                return pull
        return None

    def containing(self, landing: Landing) -> Pull | None:
        """An open one that makes its whole change, whatever it says: the pick of a reland, say."""
        newest = self._open[::-1][:_MOST_COMPARED]
        return next((pull for pull in newest if self._makes(pull, landing)), None)

    def reverting(self, commits: Sequence[Commit]) -> Pull | None:
        """A person's open revert of any of these."""
        for pull in self._persons:
            text = f"{pull.title}\n\n{pull.body}"
            claim = messages.reversal(text) if messages.is_revert(text) else None
            if claim and any(
                claim.names(e)
                or likeness.signs_of_reversal(claim, e, messages.cited_pulls(e.message))
                for e in commits
            ):
                return pull
        return None

    def _add_persons(self, pull: Pull) -> None:
        cited = messages.backported_pulls(f"{pull.title}\n{pull.body}")
        self._by_citation |= {self._in_full(each): pull for each in cited}
        self._persons.append(pull)

    def _in_full(self, pull: PullRef) -> PullRef:
        return PullRef((pull.repository or self._home).lower(), pull.number)

    def _makes(self, pull: Pull, landing: Landing) -> bool:
        repository, (fork, head) = self._context.mirror.repository, self._ends_of(pull)
        own = repository.log(*_FEW, head, f"^{fork}", "--") if fork and head else []
        if not (fork and head and 0 < len(own) <= _MOST_COMMITS):
            return False
        # A pick that brings it as a prerequisite goes on to edit its lines.
        is_there = adds_nothing(repository, landing.commits, head) or (
            any(_is_picked_from(each.message, landing) for each in own)
            and status_on(repository, head, landing.commits).is_held
        )
        return is_there and not adds_nothing(repository, landing.commits, fork)

    def _shares_a_file(self, pull: Pull, landing: Landing) -> bool:
        """By its name alone, as the branch may keep it in another folder."""
        repository, (fork, head) = self._context.mirror.repository, self._ends_of(pull)
        theirs = changed_files(repository, fork, head) if fork and head else ()
        ours = (
            path for each in changed_paths(repository, landing.commits).values() for path in each
        )
        return bool({e.rpartition("/")[2] for e in theirs} & {e.rpartition("/")[2] for e in ours})

    def _ends_of(self, pull: Pull) -> tuple[str | None, str | None]:
        """Where it left its base, and its head."""
        mirror = self._context.mirror
        head, base = mirror.fetch_commit(pull.head.sha), mirror.fetch_commit(pull.base.sha)
        return head and base and mirror.repository.merge_base(base, head), head


def _is_picked_from(text: str, landing: Landing) -> bool:
    named = tuple(sha for part in messages.origins(text) for sha in part)
    return any(each.startswith(named) for each in landing.ids)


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
