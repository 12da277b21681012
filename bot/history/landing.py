"""One change, under all its ids and pull requests, and how it stands on a branch."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from bot.git.repository import Commit
from bot.history import likeness, messages
from bot.history.messages import PullRef


@dataclass(frozen=True)
class Landing:
    """The commits by which a change came to a branch, oldest first."""

    commits: tuple[Commit, ...]
    pull: PullRef | None = None
    origin: str | None = None  # of a backport: the last commit of the landing that it copies

    @property
    def id(self) -> str:
        """What a change shares with its backports, and not with its second landing."""
        return self.origin or self.commits[-1].sha

    @property
    def ids(self) -> set[str]:
        return {self.id, self.commits[-1].sha}

    @property
    def pulls(self) -> list[PullRef]:
        """Its own, and those that it says it is a backport of."""
        cited = (pull for each in self.commits for pull in messages.backported_pulls(each.message))
        own = (pull for each in self.commits for pull in likeness.pulls_of(each))
        return list(dict.fromkeys([*filter(None, [self.pull]), *own, *cited]))

    @cached_property
    def net(self) -> tuple[Commit, ...]:
        """Its commits, less those that cancel out: one that it reverts itself, and that revert."""
        kept: list[Commit] = []
        for commit in self.commits:
            claim = messages.reversal(commit.message) if kept else None
            if undone := claim and next(filter(claim.names, reversed(kept)), None):
                kept.remove(undone)
            else:
                kept.append(commit)
        return tuple(kept) or self.commits


class Presence(Enum):
    ABSENT = auto()
    PRESENT = auto()
    REVERTED = auto()
    RELANDED = auto()


@dataclass(frozen=True)
class LandingStatus:
    """Either commit may be unknown, where only the branch's files show what happened."""

    presence: Presence
    holder: Commit | None = None  # by which the branch has it now
    revert: Commit | None = None
    corrected: bool = False  # whether it landed again with other lines

    @property
    def is_held(self) -> bool:
        return self.presence in (Presence.PRESENT, Presence.RELANDED)
