"""What a sync reports: one row for each thing that it did, or did not do, and why."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, Self

Chore = Literal["pick", "revert", "merge", "carry"]


class RowState(StrEnum):
    CONFLICTED = "conflicted"
    FAILED = "failed"
    DOUBTFUL = "doubtful"  # for a person to look at
    OPEN = "open"
    WAITING = "waiting"
    REVERTED = "reverted"
    DECLINED = "declined"
    PICKED = "picked"


@dataclass(frozen=True)
class SyncRow:
    chore: Chore
    subject: str  # a pull request's title, a commit's subject, or the branch that is taken from
    url: str  # of the subject
    state: RowState
    why: str = ""  # a key into the tracking issue's template
    pull: int | None = None  # Sheriff's
    evidence: str = ""  # an address
    details: tuple[str, ...] = ()  # conflicted files, an error, or whatever `why` refers to

    def failed(self, problem: object) -> Self:
        return replace(self, state=RowState.FAILED, details=(str(problem),))
