"""Find a smallest set of things that has some property, in about 2·log₂ n trials for each.

The search is replayed after every trial: `holds` raises Untried for a set that has not had one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, combinations

from ..model import Ranges

Positions = frozenset[int]
_FEW = 4


class Untried(Exception):
    def __init__(self, positions: Ranges) -> None:
        self.positions = positions


def as_ranges(positions: Iterable[int]) -> Ranges:
    ranges: list[tuple[int, int]] = []
    for position in sorted(positions):
        start = ranges.pop()[0] if ranges and ranges[-1][1] == position else position
        ranges.append((start, position + 1))
    return tuple(ranges)


def isolate(groups: Sequence[int], holds: Callable[[Positions], bool | None]) -> Positions:
    """A smallest set that holds, where a trial may give None for no answer.

    It closes in from both sides, as in Zeller's delta debugging: first by the `groups` to which
    the positions belong, and then one by one. Things that only work together then end up on one
    side, and never have to be told apart.
    """
    lacking, holding = _close_in(Positions(), frozenset(range(len(groups))), groups, holds)
    if lacking and holds(holding - lacking):
        lacking, holding = Positions(), holding - lacking
    lacking, holding = _close_in(lacking, holding, range(len(groups)), holds)
    core = holding - lacking
    return core if holds(core) else core | smallest(lacking, lambda some: bool(holds(some | core)))


def _close_in(
    lacking: Positions,
    holding: Positions,
    groups: Sequence[int],
    holds: Callable[[Positions], bool | None],
) -> tuple[Positions, Positions]:
    parts = 2
    while len(gap := sorted({groups[each] for each in holding - lacking})) > 1:
        parts = min(parts, len(gap))
        part_of = {group: place * parts // len(gap) for place, group in enumerate(gap)}
        chunks: list[list[int]] = [[] for _ in range(parts)]
        for each in holding - lacking:
            chunks[part_of[groups[each]]].append(each)
        trials = chain(map(lacking.union, chunks), map(holding.difference, chunks))
        trial = next((each for each in trials if holds(each) is not None), None)
        if trial is None and parts == len(gap):
            break
        if trial is None:
            parts *= 2
            continue
        lacking, holding = (lacking, trial) if holds(trial) else (trial, holding)
        parts = 2  # with that settled, larger parts may have answers
    return lacking, holding


def smallest(among: Positions, holds: Callable[[Positions], bool]) -> Positions:
    """`among` must hold. So does the answer, even where a trial of some part was no use."""
    found = _needed(frozenset(), sorted(among), holds)
    sizes = range(1, len(found) if len(found) <= _FEW else 2)
    parts = (frozenset(each) for size in sizes for each in combinations(sorted(found), size))
    return next(filter(holds, parts), found)


def _needed(
    given: Positions, candidates: list[int], holds: Callable[[Positions], bool]
) -> Positions:
    """Those of the candidates that `given` needs. With all of them, it holds."""
    if len(candidates) <= 1:
        return frozenset(candidates)
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    for half in (first, second):
        if holds(given.union(half)):
            return _needed(given, half, holds)
    of_first = _needed(given.union(second), first, holds)
    return of_first | _needed(given | of_first, second, holds)
