"""Reads one log: scans it, finds the steps that failed, and reports what failed in them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.logs.failure import Failure, Reading
from bot.logs.ranking import last_remarks, rank
from bot.logs.readers.pytorch import environment_in
from bot.logs.scan import scan
from bot.logs.selection import select, without_recovered
from bot.logs.sighting import Sighting, Weight
from bot.logs.steps import Ending, FailedStep, lay_out
from bot.logs.streams import Readable
from bot.logs.survey import MAX_SIGHTINGS, Survey, guess, survey
from bot.logs.text import Log

_STAMPS_AND_COLOURS = re.compile(rb"(?m)^\d{4}-\S+Z |\x1b\[[0-9;]*m|\r$")


@dataclass(frozen=True)
class Hints:
    """What the caller knows besides the log."""

    step: FailedStep | None = None
    matches_rule: Callable[[str], bool] | None = None  # whether any line of a text is a failure
    is_noise: Callable[[Failure], bool] | None = None  # whether passing runs print it too


def read_log(stream: Readable, source: str, hints: Hints) -> Reading:
    scanned = scan(stream, _block_filter(hints))
    log = Log.of_blocks(scanned.blocks)
    layout = lay_out(log, hints.step)
    found = survey(log)
    sightings, retried = without_recovered(found.sightings, found.recoveries)
    sightings = _without_noise(log, sightings, hints)
    steps = {}
    for part in layout.parts:
        guesses = _without_noise(log, _guesses(found, part, layout.ending, hints), hints)
        steps[part] = rank(log, part, [*(each for each in sightings if each.at in part), *guesses])
    failures = _failures(log, select(log, steps, sightings, layout.ending), source)
    failing = {failure.test for failure in failures}
    notes = []
    if failures and not (scanned.complete and found.complete):
        notes.append(f"{source or 'The log'}: it has too many errors to list them all")
    flaky_tests = tuple(test for test in retried if test not in failing)
    return Reading(failures, flaky_tests, notes=tuple(notes))


def suspects_in(stream: Readable) -> Iterator[Failure]:
    """Everything in a log that could be taken for a failure, however the job ended."""
    log = Log.of_blocks(scan(stream).blocks)
    found = survey(log)
    flaky = {each.test for each in found.recoveries}  # next time, it may fail every attempt
    for each in (*found.sightings, *found.unclaimed(range(len(log)), limit=len(log))):
        if each.test not in flaky:
            yield _brief(log, each)


def _block_filter(hints: Hints) -> Callable[[bytes], bool] | None:
    if not (matches := hints.matches_rule):
        return None
    return lambda block: matches(_STAMPS_AND_COLOURS.sub(b"", block).decode(errors="replace"))


def _guesses(found: Survey, part: range, ending: Ending, hints: Hints) -> list[Sighting]:
    """The suspects among the lines of a step that no reader knows."""
    if ending not in (Ending.FAILED, Ending.UNKNOWN):
        return []
    log = found.log
    guesses = list(found.unclaimed(part))
    for at in last_remarks(log, part)[-1:]:  # the best guess when nothing looks like an error
        if not found.claimed[at]:
            guesses.append(guess(log, at, Weight.LAST_WORDS, part))
    if matches := hints.matches_rule:
        lines = [at for at in part if log[at] and not found.claimed[at] and matches(log[at])]
        for at in lines[:MAX_SIGHTINGS]:
            guesses.append(replace(guess(log, at, Weight.TEST, part), at=at, reader="rule"))
    return guesses


def _without_noise(log: Log, suspects: list[Sighting], hints: Hints) -> list[Sighting]:
    if not (is_noise := hints.is_noise):
        return suspects
    return [each for each in suspects if not is_noise(_brief(log, each))]


def _brief(log: Log, sighting: Sighting) -> Failure:
    return Failure(sighting.headline(log), log.numbers[sighting.at], (), sighting.test)


def _failures(log: Log, sightings: Sequence[Sighting], source: str) -> tuple[Failure, ...]:
    """Retries and summaries repeat a failure, which counts once."""
    distinct: dict[tuple[str | None, str], Sighting] = {}
    for each in sightings:
        distinct.setdefault((each.test, each.headline(log)), each)
    failures = (each.failure(log, source) for each in distinct.values())
    return tuple(replace(each, environment=environment_in(each.context)) for each in failures)
