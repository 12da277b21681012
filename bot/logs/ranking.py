"""Decides which of the things that look like failures in a step is the reason that it failed."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import log2

from bot.lazy_pattern import lazy_pattern
from bot.logs.cues import is_abort, is_remark, is_summary
from bot.logs.exceptions import is_wrapper
from bot.logs.passes import BUILD_PASSED, SOMETHING_PASSED
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MAX_ALTERNATIVES = 5
_BURST_GAP = {"general": 4, "python": 40, "jvm": 10, "node": 10}  # other tools stop at an error
_SURVIVED = 35  # the penalty for an error after which something passed
_ROUTINE = 12  # and for one that the step printed again and again, and carried on
_TESTS_FAILED = lazy_pattern(r"(?i).*(?:\b[1-9]\d* fail|(?<!\b0 )\b(?:tests?|specs?) failed)")
_LAST_LINES = 200
_BUILD_FAILED = lazy_pattern(
    r".*(?:Failed (?:building|to build) (?:wheel|editable)|ninja: build stopped"
    r"|Failed to build \S+ when)"
)
_BUILD_TOOL_FAILED = lazy_pattern(rf"{_BUILD_FAILED.pattern}|.*make\S*: \*\*\*|FAILED: |ERROR: ")
_ABOUT_A_BUILD = lazy_pattern(
    r"(?i)buil[dt]|compil|link|jit|extension|Import|Module\w+Error|\.so\b"
)
_DETAILS = lazy_pattern(r"^\S+:\d+\S*|\d+|\"[^\"]*\"|'[^']*'")


def rank(log: Log, part: range, suspects: Sequence[Sighting]) -> list[Sighting]:
    """The suspects in one step, weighed by where they stand, the likeliest first."""
    position = _Position(log, part)
    bursts = _bursts(suspects, position)
    routine = _routine(log, bursts)
    probes = _probes(log, part, suspects)
    weighed = []
    for burst in bursts:
        penalty = position.penalty(burst[-1])
        penalty += _SURVIVED if burst[-1].reader == "compiler" and burst[-1].at in probes else 0
        for each in _led_by_first(log, burst):
            usual = each.reader == "general" and _shape(log[each.at]) in routine
            weighed.append(replace(each, weight=each.weight - penalty - _ROUTINE * usual))
    return _commonest_first(log, sorted(weighed, key=lambda each: (-each.weight, each.at)))


def with_alternatives(log: Log, part: range, ranked: Sequence[Sighting]) -> Sighting:
    """The likeliest suspect. Unless a test runner vouches for it, the next best are shown too."""
    first = ranked[0]
    if first.weight >= Weight.TEST:
        return first
    shown = first.shown(log)
    shapes = {_shape(log[index]): None for index in shown}
    others = []
    for each in ranked[1:200]:
        if each.weight <= first.weight / 2 or is_wrapper(log[each.at]):
            continue
        if (shape := _shape(log[each.at])) not in shapes:
            shapes[shape] = None
            others.append(each.at)
    others = others[:_MAX_ALTERNATIVES]
    if first.weight < Weight.ERROR:
        others += last_remarks(log, part)[-3:]
    in_build = any(log.find(_BUILD_FAILED, max(first.at, part.stop - _LAST_LINES), part.stop))
    return replace(first, alternatives=others, in_build=in_build)


def last_remarks(log: Log, part: range) -> list[int]:
    return [index for index in part[-40:] if is_remark(log[index])]


class _Position:
    """A cause is soon followed by a line that declares the failure, and not by one of success."""

    def __init__(self, log: Log, part: range) -> None:
        self._log, self._end = log, part.stop
        self._passes = [at for at, _ in log.find(SOMETHING_PASSED, part.start, part.stop)]
        self._built = max((at for at in self._passes if BUILD_PASSED.match(log[at])), default=-1)
        # A runner that no reader knows prints its failed tests among those that pass.
        tests_failed = any(log.find(_TESTS_FAILED, max(part.stop - 30, part.start), part.stop))
        self._survived = _SURVIVED / 3 if tests_failed else _SURVIVED
        self._summaries: dict[int, bool] = {}

    def next_pass(self, start: int) -> int:
        place = bisect_left(self._passes, start)
        return self._passes[place] if place < len(self._passes) else self._end

    def penalty(self, sighting: Sighting) -> float:
        if sighting.weight >= Weight.TEST:
            return 2 * _SURVIVED if sighting.at < self._built else 0
        if sighting.reader == "runner":
            return 0
        after = sighting.at + 1 if sighting.reader == "general" else sighting.report.stop
        numbers = self._log.numbers
        distance = numbers[self._end - 1] - numbers[min(after, self._end) - 1]
        passed = self.next_pass(sighting.at + 1)
        penalty = 3.5 * log2(1 + distance / 10)
        if sighting.reader not in _BURST_GAP:
            penalty /= 2
        if self._declared(range(after, min(after + 12, passed))):
            return min(penalty, 10 + penalty / 5)
        return penalty + (self._survived if passed < self._end and not sighting.test else 0)

    def _declared(self, lines: range) -> bool:
        for index in lines:
            if index not in self._summaries:
                self._summaries[index] = is_summary(self._log[index])
            if self._summaries[index]:
                return True
        return False


def _bursts(suspects: Sequence[Sighting], position: _Position) -> list[list[Sighting]]:
    """Errors from one tool in quick succession, of which the later follow from the first."""
    bursts: list[list[Sighting]] = []
    for each in sorted(suspects, key=lambda each: (_kind(each), each.at)):
        last = bursts[-1][-1] if bursts else None
        if last and _kind(last) == _kind(each) and position.next_pass(last.at) > each.at:
            end = last.at if each.reader == "general" else last.report.stop
            if each.report.start - end <= _BURST_GAP.get(each.reader, 200):
                bursts[-1].append(each)
                continue
        bursts.append([each])
    return bursts


def _probes(log: Log, part: range, suspects: Sequence[Sighting]) -> range:
    """Where a compiler's error was only an answer, as a program went on to die of something else.

    Libraries try out the compiler and the linker when they are imported.
    """
    raised = (each for each in suspects if each.reader == "python" and each.weight >= Weight.FATAL)
    death = min(raised, key=lambda each: each.at, default=None)
    if not death or not any(each.reader == "compiler" for each in suspects):
        return range(0)
    if _ABOUT_A_BUILD.search(" ".join(log.lines[death.report.start : death.at + 1])):
        return range(0)
    failed = (at for at, _ in log.find(_BUILD_TOOL_FAILED, part.start, part.stop))
    return range(0) if any(failed) else range(part.start, death.report.start)


def _routine(log: Log, bursts: list[list[Sighting]]) -> set[str]:
    """The shapes of the lines that come back time after time, or in a flood."""
    shapes = [[_shape(log[each.at]) for each in burst] for burst in bursts]
    times = Counter(shape for burst in shapes for shape in set(burst))
    lines = Counter(shape for burst in shapes for shape in burst)
    return {shape for shape in times if times[shape] >= 6 or lines[shape] >= 200}


def _kind(sighting: Sighting) -> tuple[str, bool, bool]:
    return sighting.reader, sighting.weight >= Weight.TEST, sighting.weight <= Weight.SUMMARY


def _led_by_first(log: Log, burst: list[Sighting]) -> list[Sighting]:
    """The first line of a short burst that is nearly as alarming as its worst takes the lead.

    So does any complaint just before an abort.
    """
    if burst[0].reader != "general" or len(burst) > 30:
        return burst
    worst = max(each.weight for each in burst)
    aborts = [each.at for each in burst if each.weight == worst and is_abort(log[each.at])]
    why = (e for e in burst if e.weight >= Weight.HINT and any(0 < at - e.at <= 2 for at in aborts))
    near = (each for each in burst if each.weight >= max(worst - 6, min(worst, Weight.HINT)))
    first = min([*why, *near], key=lambda each: each.at)
    return [replace(each, weight=worst) if each is first else each for each in burst]


def _commonest_first(log: Log, ranked: list[Sighting]) -> list[Sighting]:
    """Failed tests and lints are independent, so an error that dominates them says the most."""
    if not ranked or not (ranked[0].weight >= Weight.TEST or ranked[0].reader == "lint"):
        return ranked
    shapes = [_shape(log[each.at]) for each in ranked if each.weight == ranked[0].weight]
    [(commonest, count)] = Counter(shapes).most_common(1)
    if count >= 5 * shapes.count(shapes[0]):
        ranked.insert(0, ranked.pop(shapes.index(commonest)))
    return ranked


def _shape(line: str) -> str:
    return _DETAILS.sub("", line.strip()[:200])
