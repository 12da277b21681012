"""How strongly counts of passes and failures favour "this commit made it worse" over chance."""

from __future__ import annotations

from ..model import Tally

# Priors, as {failure rate: weight}. `benchmarks/verdicts.py` measures what they achieve.
_ANY_RATE = {(step + 0.5) / 20: 1 / 20 for step in range(20)}
_HEALTHY = {0.0: 0.85, 0.05: 0.05, 0.15: 0.05, 0.3: 0.05}
_BROKEN = {1.0: 0.25, 0.9: 0.05, 0.75: 0.1, 0.6: 0.15, 0.45: 0.25, 0.3: 0.2}
# (rate before the culprit, rate from it on, weight)
_CHANGES = [
    (before, after, healthy * broken)
    for before, healthy in _HEALTHY.items()
    for after, broken in _BROKEN.items()
    if after > 2 * before
]

CONVINCING = 100.0  # four failures against four passes reach it, and nothing shorter does
NEGLIGIBLE = 0.1


def worse(before: Tally, after: Tally) -> float:
    """The Bayes factor for "the failure rate rose" against "both share one unknown rate"."""
    both = Tally(before.passed + after.passed, before.failed + after.failed)
    unchanged = sum(weight * _likelihood(rate, both) for rate, weight in _ANY_RATE.items())
    return chance_if_worse(before, after) / unchanged


def chance_if_worse(before: Tally, after: Tally) -> float:
    """The chance of these very results if the failure rate rose between them."""
    return sum(w * _likelihood(low, before) * _likelihood(high, after) for low, high, w in _CHANGES)


def _likelihood(rate: float, tally: Tally) -> float:
    return rate**tally.failed * (1 - rate) ** tally.passed
