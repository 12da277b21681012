"""Which cause a failure has."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from bot import patterns
from bot.diagnosis.causes.catalogue import PRECEDENCE, Cause, load
from bot.diagnosis.causes.comparison import comparison_in
from bot.diagnosis.causes.statements import report_of, statements_in
from bot.logs.failure import Failure

*_SPECIFIC, _CATCH_ALL = PRECEDENCE
_WARNING = r"^\S+:\d+: \w*Warning: "
_OF_THE_CODE = ("lint", "build-error", _CATCH_ALL)


def classify(failure: Failure, extra_rules: Sequence[Cause] = ()) -> Cause | None:
    """The cause of a failure, or None if no rule fits. An operator's rules come first.

    The result is `infrastructure` only if the headline itself says so beyond argument.
    """
    whole = report_of(failure)
    for rule in extra_rules:
        if patterns.found(rule.signs, whole):
            return rule
    headline, report = statements_in(whole)
    cause = _stated(headline, report) or _hinted(headline, report)
    if cause is None:
        return None
    cause = _with_sign(_masked_by(cause), report) or cause
    if cause.id == "numeric-tolerance" and not comparison_in(report).could_be_rounding:
        return load("wrong-result")
    if cause.infrastructure and not _is_beyond_argument(cause, headline, report):
        return _without_excuse(cause)
    return cause


def _stated(headline: str, report: str) -> Cause | None:
    if cause := _with_sign(_SPECIFIC, headline):
        return cause
    if ordinary := _with_sign([_CATCH_ALL], headline):
        return _with_hint(_SPECIFIC, headline) or ordinary
    return _with_sign(_SPECIFIC, report)


def _hinted(headline: str, report: str) -> Cause | None:
    if cause := _with_hint(_SPECIFIC, headline):
        return _with_hint(_masked_by(cause), report) or cause
    return _with_hint(PRECEDENCE, report) or _with_sign([_CATCH_ALL], report)


def _masked_by(cause: Cause) -> list[str]:
    """The causes of which this one may be a mere symptom, as an abort is of an illegal access."""
    return [id for id in PRECEDENCE if id in cause.yields_to]


def _with_sign(ids: Iterable[str], text: str) -> Cause | None:
    return next((cause for cause in map(load, ids) if _shows(cause, cause.signs, text)), None)


def _with_hint(ids: Iterable[str], text: str) -> Cause | None:
    return next((cause for cause in map(load, ids) if _shows(cause, cause.hints, text)), None)


def _shows(cause: Cause, pattern: str, text: str) -> bool:
    if not pattern or not patterns.found(pattern, text):
        return False
    return not cause.unless or patterns.found(pattern, patterns.without_lines(cause.unless, text))


def _is_beyond_argument(cause: Cause, headline: str, report: str) -> bool:
    if not _shows(cause, cause.signs, headline) or _shows(cause, cause.arguable, headline):
        return False
    if patterns.found(_WARNING, headline):  # the program went on from it
        return False
    if _with_sign(_OF_THE_CODE, headline):  # a comparison or a compiler may only quote the error
        return False
    return not cause.proof or _shows(cause, cause.proof, report)


@cache
def _without_excuse(cause: Cause) -> Cause:
    return replace(cause, infrastructure=False)
