"""Find a smallest set of things that has some property, in about 2·log₂ n trials for each.

The search is replayed after every trial: `holds` raises Untried for a set that has not had one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..model import Ranges

Positions = frozenset[int]
_FEW = 8


class Untried(Exception):
    def __init__(self, positions: Ranges) -> None:
        self.positions = positions


def as_ranges(positions: Iterable[int]) -> Ranges:
    ranges: list[tuple[int, int]] = []
    for position in sorted(positions):
        start = ranges.pop()[0] if ranges and ranges[-1][1] == position else position
        ranges.append((start, position + 1))
    return tuple(ranges)


def smallest(among: Positions, holds: Callable[[Positions], bool]) -> Positions:
    """`among` must hold. So does the answer, even where a trial of some part was no use."""
    found = _needed(frozenset(), sorted(among), holds)
    for each in sorted(found) if len(found) <= _FEW else ():
        if len(found) > 1 and holds(found - {each}):
            found -= {each}
    return found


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
