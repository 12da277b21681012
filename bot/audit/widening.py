"""Whether a new test does all that an old one did, judged by the sketches of their code."""

from bot.confirm.probe.test_inventory.model import Sketch

_FEWEST_TERMS = 3  # fewer could be any test's
_MOST_GROWTH = 3
_SHARE_KEPT = 2 / 3


def widens(new: Sketch, old: Sketch, similar_name: bool) -> bool:
    """It makes every call and check. Only under a similar name may it drop some of the values."""
    had, has = _terms(old), _terms(new)
    now_repeats = new.repeats and not old.repeats  # several checks may have become one
    if not set(old.actions.split()) <= has or (new.checks < old.checks and not now_repeats):
        return False
    if not similar_name:
        return had <= has and len(had) >= _FEWEST_TERMS and len(has) <= _MOST_GROWTH * len(had)
    # Values that became parameters may be listed anywhere.
    return bool(had) and (now_repeats or len(had & has) >= _SHARE_KEPT * len(had))


def _terms(sketch: Sketch) -> set[str]:
    return {*sketch.actions.split(), *sketch.values.split()}
