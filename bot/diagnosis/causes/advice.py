"""What to do about a cause, in the terms of this log."""

import re
from collections.abc import Mapping, Sequence
from string import Template

from bot import patterns
from bot.diagnosis.causes.catalogue import Cause
from bot.diagnosis.causes.comparison import NumericComparison, comparison_in
from bot.diagnosis.causes.statements import report_of
from bot.logs.failure import Failure

_NO_RULE = "No rule fits this failure. The lines shown are the best evidence in the log."
_NUMERIC = ("numeric-tolerance", "wrong-result")
_VALUE_WIDTH = 100
_HARMLESS = re.compile(r"[A-Za-z0-9]+|\d[\d,.]* ?[A-Za-z]*")  # a word, or a quantity


def advise(cause: Cause | None, failures: Sequence[Failure]) -> str:
    """A few sentences, which may hold `code spans`. They describe the first failure."""
    if cause is None:
        return _NO_RULE
    report = report_of(failures[0]) if failures else ""
    measurement = _measurement(comparison_in(report)) if cause.id in _NUMERIC else ""
    return f"{measurement} {_most_specific(cause, report)}".strip()


def _most_specific(cause: Cause, report: str) -> str:
    for detail in cause.details:
        values = patterns.captures(detail.pattern, report)
        if values is not None:
            return _filled(detail.advice, values)
    return cause.advice


def _filled(template: str, values: Mapping[str, str]) -> str:
    """The log is hostile, so what it supplies cannot leave a code span, and needs one to be more
    than a word or a quantity."""
    names = Template(template).get_identifiers()
    in_code = {name: _one_line(values.get(name, "")) for name in names}
    in_prose = {
        name: f"`{value}`" if value and not _HARMLESS.fullmatch(value) else value
        for name, value in in_code.items()
    }
    parts = template.split("`")
    return "`".join(
        Template(part).safe_substitute(in_code if number % 2 else in_prose)
        for number, part in enumerate(parts)
    ).replace("``", "")


def _one_line(value: str) -> str:
    shown = value[:_VALUE_WIDTH].replace("`", "'")
    return "".join(filter(str.isprintable, shown)).strip()


def _measurement(comparison: NumericComparison) -> str:
    if not comparison.is_finite:
        return "The values include NaN or infinity."
    errors = [
        f"{error:.4g} {kind}" + (f" ({allowed:.4g} allowed)" if allowed else "")
        for kind, error, allowed in (
            ("absolute", comparison.absolute, comparison.atol),
            ("relative", comparison.relative, comparison.rtol),
        )
        if error is not None and error < float("inf")
    ]
    if not errors:
        return ""
    extent = ""
    if comparison.mismatched and (comparison.total or 0) > 1:
        extent = f", and {comparison.mismatched:,.0f} of {comparison.total:,.0f} elements differ"
    return f"The greatest error is {' and '.join(errors)}{extent}."
