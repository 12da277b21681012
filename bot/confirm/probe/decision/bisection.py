"""Bayesian bisection: keep a belief about every commit, and run where it is most in doubt."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import exp

from ..model import Tally
from .odds import log_chance_if_worse

_CERTAIN = 0.995
_WITNESSES = 2  # our own failures at the culprit, and our own passes at its parent


@dataclass(frozen=True)
class Span:
    """The culprit is one of the commits `first..last`, both included."""

    first: int
    last: int


def step(ours: Sequence[Tally], ci: Sequence[Tally], untestable: Collection[int]) -> int | Span:
    """The commit to run next, or the answer. Commit 0 is the base, and the last one is head."""
    testable = [index for index in range(len(ours)) if index not in untestable]
    spans = _spans(ours, ci, testable)
    best = max(spans, key=lambda span: spans[span])
    if spans[best] < _CERTAIN:
        return _most_telling(ours, spans, best)
    if ours[best.last].failed < _WITNESSES:
        return best.last
    if best.first > 1 and ours[best.first - 1].passed < _WITNESSES:
        return best.first - 1
    return best


def likeliest(ours: Sequence[Tally], ci: Sequence[Tally]) -> Span:
    """Where the culprit is, as far as an unfinished search can tell."""
    below = list(accumulate(_belief(ours, ci)))
    first = next(index for index, mass in enumerate(below) if mass > (1 - _CERTAIN) / 2)
    return Span(first, next(i for i, mass in enumerate(below) if mass >= (1 + _CERTAIN) / 2))


def _spans(ours: Sequence[Tally], ci: Sequence[Tally], testable: list[int]) -> dict[Span, float]:
    """The belief in each stretch of commits that no run could tell apart."""
    belief = _belief(ours, ci)
    spans = [Span(testable[n - 1] + 1, testable[n]) for n in range(1, len(testable))]
    return {span: sum(belief[span.first : span.last + 1]) for span in spans}


def _most_telling(ours: Sequence[Tally], spans: dict[Span, float], best: Span) -> int:
    if spans[best] > 0.5:
        # Only the two ends are in doubt: is the culprit earlier, or later?
        earlier = sum(mass for span, mass in spans.items() if span.last < best.first)
        return best.first - 1 if earlier > 1 - spans[best] - earlier else best.last
    ends = [span.last for span in spans]
    below = list(accumulate(spans.values()))
    return ends[min(range(len(ends)), key=lambda n: (abs(below[n] - 0.5), ours[ends[n]].runs))]


def _belief(ours: Sequence[Tally], ci: Sequence[Tally]) -> list[float]:
    """For each commit, the chance that it is the culprit, whatever the two failure rates are."""
    count = len(ours)
    passed = list(accumulate(ours[n].passed + ci[n].passed for n in range(count)))
    failed = list(accumulate(ours[n].failed + ci[n].failed for n in range(count)))
    splits = [(passed[n - 1], failed[n - 1]) for n in range(1, count)]
    fits = [
        log_chance_if_worse(Tally(p, f), Tally(passed[-1] - p, failed[-1] - f)) for p, f in splits
    ]
    best = max(fits)
    weights = [exp(fit - best) for fit in fits]
    total = sum(weights)
    return [0.0, *(weight / total for weight in weights)]
