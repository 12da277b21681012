"""Reads one log: scans it, finds the steps that failed, and reports what failed in them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.logs.cues import weigh
from bot.logs.failure import Failure, Reading
from bot.logs.ranking import last_remarks, rank
from bot.logs.readers.pytorch import environment_in
from bot.logs.scan import Block, Scan, scan
from bot.logs.selection import select, without_recovered
from bot.logs.sighting import Sighting, Weight
from bot.logs.steps import Ending, FailedStep, Layout, lay_out
from bot.logs.streams import Readable
from bot.logs.survey import MAX_SIGHTINGS, Survey, guess, survey
from bot.logs.text import Log
from bot.logs.tolerated import set_aside_tolerated

_STAMPS_AND_COLOURS = rb"(?m)^\d{4}-\S+Z |\x1b\[[0-9;]*m|\r$"


@dataclass(frozen=True)
class Hints:
    """What the caller knows besides the log."""

    failed_steps: Sequence[FailedStep] | None = None  # given for a CI job's log
    matches_rule: Callable[[str], bool] | None = None  # whether any line of a text is a failure
    is_noise: Callable[[Failure], bool] | None = None  # whether passing runs print it too


@dataclass(frozen=True)
class Suspects:
    """Everything in a log that looks like a failure, ranked within each failed step."""

    survey: Survey
    layout: Layout
    ranked: dict[range, list[Sighting]]
    chosen: list[Sighting]  # what to report, the most decisive first
    retried: list[str]
    complete: bool  # false if there were too many to keep

    def reading(self, failures: Sequence[Failure], source: str) -> Reading:
        failing = {failure.test for failure in failures}
        note = f"{source or 'The log'}: it has too many errors to list them all"
        return Reading(
            tuple(replace(each, environment=environment_in(each.context)) for each in failures),
            flaky_tests=tuple(test for test in self.retried if test not in failing),
            notes=(note,) if failures and not self.complete else (),
        )


def read_log(stream: Readable, source: str, hints: Hints) -> Reading:
    suspects = suspects_in(scan(stream, block_filter(hints)), hints)
    log = suspects.survey.log
    # Retries and summaries repeat a failure, which counts once.
    distinct: dict[tuple[str | None, str], Sighting] = {}
    for each in suspects.chosen:
        distinct.setdefault((each.test, each.headline(log)), each)
    return suspects.reading([each.failure(log, source) for each in distinct.values()], source)


def suspects_in(scanned: Scan, hints: Hints) -> Suspects:
    log = Log.of_blocks(scanned.blocks)
    layout = lay_out(log, hints.failed_steps)
    found = survey(log)
    sightings, retried = without_recovered(found.sightings, found.recoveries)
    sightings = _without_noise(log, sightings, hints)
    steps = {}
    for part in layout.parts:
        guesses = _without_noise(log, _guesses(found, part, layout.ending, hints), hints)
        suspects = [*(each for each in sightings if each.at in part), *guesses]
        script = "\n".join(each.script for at, each in layout.headings.items() if at in part)
        steps[part] = rank(log, part, set_aside_tolerated(log, suspects, script))
    chosen = select(log, steps, sightings, layout.ending)
    return Suspects(found, layout, steps, chosen, retried, scanned.complete and found.complete)


def block_filter(hints: Hints) -> Callable[[Block], bool] | None:
    if not (matches := hints.matches_rule):
        return None
    return lambda block: matches(
        re.sub(_STAMPS_AND_COLOURS, b"", block.data).decode(errors="replace")
    )


def _guesses(found: Survey, part: range, ending: Ending, hints: Hints) -> list[Sighting]:
    """The suspects among the lines of a step that no reader knows."""
    if ending not in (Ending.FAILED, Ending.UNKNOWN):
        return []
    log = found.log
    guesses = list(found.unclaimed(part))
    for at in last_remarks(log, part)[-1:]:  # the best guess when nothing looks like an error
        if not found.claimed[at]:
            # A complaint with which a failed step ends needs no mark to be taken seriously.
            complains = ending is Ending.FAILED and weigh(log[at]) >= Weight.HINT
            guesses.append(
                guess(log, at, Weight.ERROR - 1 if complains else Weight.LAST_WORDS, part)
            )
    if matches := hints.matches_rule:
        lines = [at for at in part if log[at] and not found.claimed[at] and matches(log[at])]
        for at in lines[:MAX_SIGHTINGS]:
            guesses.append(replace(guess(log, at, Weight.TEST, part), at=at, reader="rule"))
    return guesses


def _without_noise(log: Log, suspects: list[Sighting], hints: Hints) -> list[Sighting]:
    if not (is_noise := hints.is_noise):
        return suspects
    return [each for each in suspects if not is_noise(each.in_brief(log))]
