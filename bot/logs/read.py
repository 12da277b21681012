"""Reads one log: scans it, finds the steps that failed, and reports what failed in them."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from bot.logs.exceptions import is_wrapper
from bot.logs.failure import Failure, Reading
from bot.logs.ranking import last_words, rank, with_alternatives
from bot.logs.readers import pytest, pytorch
from bot.logs.scan import scan
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.steps import Step, lay_out
from bot.logs.survey import MAX_SIGHTINGS, Survey, explained, guess, survey
from bot.logs.text import Log

_STAMPS_AND_COLOURS = re.compile(rb"(?m)^\d{4}-\S+Z |\x1b\[[0-9;]*m|\r$")
# The least weight that makes a failure, by whether the log says that the job failed.
_ENOUGH: dict[bool | None, float] = {True: float("-inf"), None: 38, False: Weight.TEST}
_ONLY_A_PLACE = re.compile(r"(?:\S+:\d+|unknown file)$")
_MANY = ("compiler", "lint", "cmake", "rule", "benchmark")  # each of their lines is a fault to fix


@dataclass(frozen=True)
class Hints:
    """What the caller knows besides the log."""

    step: Step | None = None
    matches_rule: Callable[[str], bool] | None = None  # whether any line of a text is a failure
    is_noise: Callable[[Failure], bool] | None = None  # whether passing runs print it too


def read_log(stream: BinaryIO, source: str, hints: Hints) -> Reading:
    scanned = scan(stream, _block_filter(hints))
    log = Log.of_blocks(scanned.blocks)
    layout = lay_out(log, hints.step)
    found = survey(log)
    sightings, flaky = _without_recovered(found.sightings, found.recoveries)
    steps = []
    for part in layout.parts:
        suspects = [each for each in sightings if each.at in part]
        if layout.failed is not False:
            suspects += _general_suspects(found, part, hints, bool(layout.failed))
        ranked = _without_noise(log, rank(log, part, suspects), hints)
        if ranked and ranked[0].weight >= _ENOUGH[layout.failed]:
            steps.append((part, _reported(log, part, ranked)))
    failures = _distinct([_failure(log, each, source) for each in _decisive_first(log, steps)])
    still_failing = {failure.test for failure in failures}
    notes = []
    if not (scanned.complete and found.complete):
        notes.append(f"{source or 'The log'}: there are too many errors to list them all")
    flaky_tests = tuple(test for test in flaky if test not in still_failing)
    return Reading(failures, flaky_tests, notes=tuple(notes))


def suspects_in(stream: BinaryIO) -> Iterator[Failure]:
    """Everything in a log that could be taken for a failure, however the job ended."""
    log = Log.of_blocks(scan(stream).blocks)
    found = survey(log)
    for each in (*found.sightings, *found.unclaimed(range(len(log)), limit=len(log))):
        yield _brief(log, each)


def read_test_output(report: str, message: str, output: str) -> Failure:
    """The failure of one test case, from the texts that a JUnit report holds for it."""
    own = report.strip("\n") if message.strip() in report else f"{message}\n{report}"
    own = own.strip() or "Failed"
    log = Log.of_text(f"{own}\n{output}")
    lines = range(bisect(log.numbers, own.count("\n") + 1))
    if exception := pytest.explain(log, lines):
        sighting = Sighting(exception[0], lines, Weight.TEST, "junit", None, exception[1])
    else:
        first = next((at for at in lines if log[at] and not _ONLY_A_PLACE.match(log[at])), 0)
        sighting = explained(log, Sighting(first, lines, Weight.TEST, "junit", output=lines))
    if len(log[sighting.at].split()) < 2 or is_wrapper(log[sighting.at]):
        sighting = explained(log, replace(sighting, output=range(len(lines), len(log))))
    return _failure(log, sighting, "")


def _block_filter(hints: Hints) -> Callable[[bytes], bool] | None:
    if not (matches := hints.matches_rule):
        return None
    return lambda block: matches(_STAMPS_AND_COLOURS.sub(b"", block).decode(errors="replace"))


def _general_suspects(found: Survey, part: range, hints: Hints, failed: bool) -> list[Sighting]:
    log = found.log
    suspects = list(found.unclaimed(part))
    if failed:
        last = (at for at in last_words(log, part) if at not in found.claimed)
        suspects += [guess(log, at, Weight.SUMMARY + 12, part) for at in last]
    if matches := hints.matches_rule:
        lines = [at for at in part if at not in found.claimed and log[at] and matches(log[at])]
        for at in lines[:MAX_SIGHTINGS]:
            suspects.append(replace(guess(log, at, Weight.TEST, part), at=at, reader="rule"))
    return suspects


def _without_recovered(
    sightings: Sequence[Sighting], recoveries: Sequence[Recovery]
) -> tuple[list[Sighting], list[str]]:
    """A test that may have passed only in another configuration stays, as a weak suspect."""
    recovered = {each.test: each for each in sorted(recoveries, key=lambda each: each.certain)}
    kept = []
    for each in sightings:
        recovery = recovered.get(each.test or "")
        if not recovery or recovery.at < each.at:
            kept.append(each)
        elif not recovery.certain:
            kept.append(replace(each, weight=Weight.SUMMARY + 15, reader="retried"))
    return kept, list(recovered)


def _without_noise(log: Log, ranked: list[Sighting], hints: Hints) -> list[Sighting]:
    if not (is_noise := hints.is_noise):
        return ranked
    return [each for each in ranked if not is_noise(_brief(log, each))]


def _reported(log: Log, part: range, ranked: list[Sighting]) -> list[Sighting]:
    """The likeliest cause, and whatever else in its step has surely failed."""
    first = with_alternatives(log, part, ranked)
    reported = [first]
    named = {first.test}
    for each in ranked[1:]:
        peer = each.reader == first.reader and each.reader in _MANY
        unexplained = each.test not in named and each.reader != "retried" and each.weight > 25
        if each.weight >= Weight.TEST or (peer and each.weight > 40) or (each.test and unexplained):
            reported.append(each)
            named.add(each.test)
    return reported


def _decisive_first(log: Log, steps: list[tuple[range, list[Sighting]]]) -> list[Sighting]:
    """The first failed step ends a job, unless the job went on to its real work and failed there.

    Later steps fail in its wake, so only their failed tests are of interest.
    """
    if not steps:
        return []
    part, decisive = steps[0]
    for later, reported in steps[1:]:
        went_on = len(log.filled(later.start, later.stop)) > 30 + 4 * len(
            log.filled(part.start, part.stop)
        )
        stronger = reported[0].weight - decisive[0].weight
        if decisive[0].weight < Weight.TEST and stronger > (-15 if went_on else 30):
            part, decisive = later, reported
    others = (each for _, reported in steps if reported is not decisive for each in reported)
    return [*decisive, *(each for each in others if each.weight >= Weight.TEST)]


def _brief(log: Log, sighting: Sighting) -> Failure:
    return Failure(sighting.headline(log), log.numbers[sighting.at], (), sighting.test)


def _failure(log: Log, sighting: Sighting, source: str) -> Failure:
    failure = sighting.failure(log, source)
    return replace(failure, environment=pytorch.environment_in(failure.context))


def _distinct(failures: list[Failure]) -> tuple[Failure, ...]:
    """Retries and summaries repeat a failure."""
    first: dict[tuple[str | None, str], Failure] = {}
    for failure in failures:
        first.setdefault((failure.test, failure.headline), failure)
    return tuple(first.values())
