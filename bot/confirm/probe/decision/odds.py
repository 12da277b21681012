"""How strongly counts of passes and failures favour "this commit made it worse" over chance."""

from __future__ import annotations

from functools import lru_cache
from math import exp, inf, log

from ..model import Tally

# Priors, as {failure rate: weight}. `benchmarks/verdicts.py` measures what they achieve.
_ANY_RATE = {(step + 0.5) / 20: 1 / 20 for step in range(20)}
_HEALTHY = {0.0: 0.7, 0.05: 0.08, 0.15: 0.1, 0.3: 0.07, 0.5: 0.05}
_BROKEN = {1.0: 0.35, 0.8: 0.1, 0.6: 0.2, 0.45: 0.25, 0.3: 0.1}
# (rate before the culprit, rate from it on, weight)
_CHANGES = [
    (before, after, healthy * broken)
    for before, healthy in _HEALTHY.items()
    for after, broken in _BROKEN.items()
    if after >= 2 * before
]

CONVINCING = 190.0  # four failures against four passes reach it, and nothing shorter does
SUSPICIOUS = 3.0  # too little to blame a commit, and too much to clear it
NEGLIGIBLE = 0.2


@lru_cache(maxsize=4096)
def worse(before: Tally, after: Tally) -> float:
    """The Bayes factor for "the failure rate rose" against "both share one unknown rate"."""
    both = Tally(before.passed + after.passed, before.failed + after.failed)
    unchanged = _log_sum([log(w) + _log_chance(rate, both) for rate, w in _ANY_RATE.items()])
    return exp(log_chance_if_worse(before, after) - unchanged)


@lru_cache(maxsize=4096)
def log_chance_if_worse(before: Tally, after: Tally) -> float:
    """The chance of these very results if the rate rose between them. Long histories need logs."""
    return _log_sum(
        [log(w) + _log_chance(low, before) + _log_chance(high, after) for low, high, w in _CHANGES]
    )


def _log_chance(rate: float, tally: Tally) -> float:
    outcomes = ((rate, tally.failed), (1 - rate, tally.passed))
    return sum(count * log(chance) if chance else -inf for chance, count in outcomes if count)


def _log_sum(logs: list[float]) -> float:
    top = max(logs)
    return top + log(sum(exp(each - top) for each in logs))
