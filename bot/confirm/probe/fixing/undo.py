"""The fewest hunks of a change without which the failing tests pass.

Narrowing asks the opposite: which hunks are enough to fail one test. Undoing those need not help.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..decision.search import Positions, as_ranges, isolate, smallest
from ..model import Run, Variant, frozen
from .trial import Observe


@dataclass(frozen=True)
class UndoSearch:
    base: str
    head: str
    runs: tuple[Run, ...]  # at head; each of their tests fails there
    groups: tuple[int, ...]  # of all the change's hunks, as for a narrowing
    undoable: tuple[int, ...]  # positions among those
    max_runs: int
    max_seconds: float

    def without(self, hunks: Sequence[int]) -> Variant:
        kept = set(range(len(self.groups))) - set(hunks)
        return Variant(head=self.head, parent=self.base, hunks=as_ranges(kept))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> UndoSearch:
        return cls(**{**frozen(data), "runs": tuple(map(Run.from_json, data["runs"]))})


class _Spent(Exception):
    """A cap has been reached."""


def hunks_to_undo(search: UndoSearch, observe: Observe) -> tuple[int, ...] | None:
    """Empty if the tests fail even with all undone that may be. None if a cap came first."""
    known: dict[Positions, bool] = {Positions(): False}
    seconds: list[float] = []

    def passes(run: Run, variant: Variant) -> bool:
        if len(seconds) >= search.max_runs or sum(seconds) >= search.max_seconds:
            raise _Spent
        seen = observe(replace(run, purpose="narrow", variant=variant))
        seconds.append(seen.seconds)
        return all(seen.result(test).status == "passed" for test in run.tests)

    def cures(chosen: Positions) -> bool:
        if chosen not in known:
            variant = search.without([search.undoable[each] for each in chosen])
            known[chosen] = all(passes(run, variant) for run in search.runs)
        return known[chosen]

    try:
        if not cures(frozenset(range(len(search.undoable)))):
            return ()
        found = isolate([search.groups[each] for each in search.undoable], cures)
        return tuple(search.undoable[each] for each in sorted(smallest(found, cures)))
    except _Spent:
        return None
