"""Which cause a failure has."""

from collections.abc import Iterable, Sequence

from bot.diagnosis.causes import patterns
from bot.diagnosis.causes.catalogue import Cause, built_in_causes
from bot.diagnosis.causes.statements import headline_of, report_of
from bot.logs.failure import Failure


def classify(failure: Failure, extra_rules: Sequence[Cause] = ()) -> Cause | None:
    """The cause of a failure, or None if no rule fits. An operator's rules come first."""
    headline, report = headline_of(failure), report_of(failure)
    return (
        _first(extra_rules, headline)
        or _first(built_in_causes(), headline)
        or _first(built_in_causes(), report)
    )


def _first(causes: Iterable[Cause], text: str) -> Cause | None:
    return next((cause for cause in causes if patterns.found(cause.signs, text)), None)
