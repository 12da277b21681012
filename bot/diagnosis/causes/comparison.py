"""The figures of a failed numeric comparison, and whether rounding could explain them."""

import math
from dataclasses import dataclass, fields

from bot import patterns
from bot.diagnosis.causes.catalogue import data_file, patterns_in
from bot.lazy_pattern import lazy_pattern

_NUMBER = lazy_pattern(r"(?i)(?<![\w.:])[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf)")
_NOT_VALUES = lazy_pattern(r"\b(?:device|dtype|shape|grad_fn)=")

# bfloat16 rounds by 0.4% at each step, and a long sum drifts by several times that.
_SMALL_RELATIVE = 0.05
_SMALL_ABSOLUTE = 0.02  # for values of the usual size, near 1
_JUST_OVER = 10  # times the tolerance
_FEW = 0.02  # of the elements
_HALF_PRECISION_RTOL = 1e-3
_SIMILAR = 0.95


@dataclass(frozen=True)
class NumericComparison:
    """Whatever the log states of the greatest errors, their limits and their extent."""

    absolute: float | None = None
    relative: float | None = None
    atol: float | None = None
    rtol: float | None = None
    mismatched: float | None = None
    total: float | None = None
    similarity: float | None = None  # a cosine or a correlation

    @property
    def is_finite(self) -> bool:
        """A relative error may be infinite and still be innocent: the expected value was 0."""
        return all(math.isfinite(each) for each in (self.absolute, self.similarity) if each)

    @property
    def could_be_rounding(self) -> bool:
        """With no figures to go by, a comparison within a tolerance is taken at its word."""
        if not self.is_finite:
            return False
        if self.similarity is not None:
            return self.similarity >= _SIMILAR
        if self.relative is not None and self.relative <= _limit(self.rtol, _SMALL_RELATIVE):
            return True
        if self.absolute is None:
            return self.relative is None
        if self._is_all_zeros:
            return False
        # Near zero any error is large beside the value, so the absolute error decides.
        return self.absolute <= _limit(self.atol, _SMALL_ABSOLUTE) or self._is_a_few_outliers

    @property
    def _share(self) -> float | None:
        return self.mismatched / self.total if self.mismatched and self.total else None

    @property
    def _is_all_zeros(self) -> bool:
        """Zero in place of any value is wrong by exactly that value."""
        is_clear = (self.absolute or 0) > max(_JUST_OVER * (self.atol or 0), 1e-4)
        return self.relative == 1 and (self._share or 1) > 0.5 and is_clear

    @property
    def _is_a_few_outliers(self) -> bool:
        """Where large terms cancel, half precision leaves a few results off by a step of theirs."""
        is_half = max(self.rtol or 0, self.atol or 0) >= _HALF_PRECISION_RTOL
        limit = 1 if is_half else 5 * _SMALL_ABSOLUTE
        is_small = (self.absolute or 0) < limit or (is_half and (self.relative or 1) < 0.5)
        return (self._share or 1) <= _FEW and is_small


def comparison_in(report: str) -> NumericComparison:
    stated: dict[str, str] = {}
    text = " ".join(line.removeprefix("E ").strip() for line in report.split("\n"))
    for pattern in patterns_in(data_file("common")["comparisons"]["figures"]):
        stated = (patterns.captures(pattern, text) or {}) | stated
    figures = {
        each.name: float(stated[each.name])
        for each in fields(NumericComparison)
        if each.name in stated
    }
    measured = _errors(_values(stated.get("actual", "")), _values(stated.get("expected", "")))
    if "relative" in figures and "absolute" in figures:
        measured = {}  # printed values are an excerpt, and the stated errors cover them all
    return NumericComparison(**measured | figures)


def _limit(tolerance: float | None, small: float) -> float:
    """A little over the tolerance is still small, until it nears the size of the values."""
    tolerance = tolerance or 0
    return max(small, min(_JUST_OVER * tolerance, 0.5), 2 * tolerance)


def _values(text: str) -> list[float]:
    return [float(number) for number in _NUMBER.findall(_NOT_VALUES.split(text)[0])]


def _errors(actual: list[float], expected: list[float]) -> dict[str, float]:
    pairs = [(got, wanted) for got, wanted in zip(actual, expected, strict=False) if got != wanted]
    if not pairs:
        return {}
    if not all(math.isfinite(got - wanted) for got, wanted in pairs):
        return {"absolute": math.nan}
    return {
        "absolute": max(abs(got - wanted) for got, wanted in pairs),
        "relative": max(abs(got / wanted - 1) if wanted else math.inf for got, wanted in pairs),
    }
