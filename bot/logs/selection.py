"""Chooses what to report: which failed step decided the job, and what else surely failed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.logs.passes import RUN_PASSED
from bot.logs.progress import UNREPORTED, dies_in_a_test, running_test
from bot.logs.ranking import with_alternatives
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.steps import Ending
from bot.logs.text import Log

LISTS = ("compiler", "lint", "cmake", "benchmark")  # each of their lines is a fault to fix
_RETRIED = "retried"
_KILLERS = ("general", "native", "python", "sanitizer")


def select(
    log: Log, steps: Mapping[range, list[Sighting]], everywhere: Sequence[Sighting], ending: Ending
) -> list[Sighting]:
    """What to report, the most decisive first. `steps` holds each step's ranked suspects."""
    if ending is Ending.PASSED:
        return []
    if ending is Ending.NO_ERROR:
        return _unanswered_tests(log, everywhere, len(log))
    least = Weight.HINT + 3 if ending is Ending.UNKNOWN else float("-inf")
    reports = {
        part: _reported(log, part, ranked)
        for part, ranked in steps.items()
        if ranked and ranked[0].weight >= least
    }
    if not reports:
        return []
    part = _decisive(log, reports)
    decisive = reports.pop(part)
    # A step that only checks the results of an earlier one has nothing of its own to say.
    if decisive[0].weight < Weight.HINT and (
        earlier := _unanswered_tests(log, everywhere, part[0])
    ):
        return earlier
    others = (each for reported in reports.values() for each in reported)
    return [*decisive, *(each for each in others if each.weight >= Weight.TEST)]


def without_recovered(
    sightings: Sequence[Sighting], recoveries: Sequence[Recovery]
) -> tuple[list[Sighting], list[str]]:
    """The failures that no retry undid, and the tests that passed on one.

    A test that may have passed only in another configuration stays, as a weak suspect.
    """
    recovered = {each.test: each for each in sorted(recoveries, key=lambda each: each.certain)}
    kept = []
    for each in sightings:
        recovery = recovered.get(each.test or "")
        if not recovery or recovery.at < each.at:
            kept.append(each)
        elif not recovery.certain:
            kept.append(replace(each, weight=Weight.HINT - 1, reader=_RETRIED))
    return kept, list(recovered)


def _unanswered_tests(log: Log, sightings: Sequence[Sighting], stop: int) -> list[Sighting]:
    """The tests that failed, unless a run after them passed."""
    start = max((at for at, _ in log.find(RUN_PASSED, 0, stop)), default=-1)
    tests = (each for each in sightings if each.weight >= Weight.TEST and start < each.at < stop)
    return sorted(tests, key=lambda each: each.at)


def _reported(log: Log, part: range, ranked: list[Sighting]) -> list[Sighting]:
    """The likeliest cause, and whatever else in its step has surely failed."""
    first = with_alternatives(log, part, ranked)
    if first.test is None and first.reader in _KILLERS and dies_in_a_test(log, first.at, part.stop):
        first = replace(first, test=running_test(log, first.at))
    reported, named = [first], {first.test, None}
    for each in ranked[1:]:
        if each.reader == UNREPORTED and each.test not in named:
            # Whatever ended the run is all that the log says of them, unless that was CI itself.
            shared = replace(first, test=each.test, alternatives=[each.at])
            reported.append(each if first.reader == "runner" else shared)
            named.add(each.test)
        listed = each.reader == first.reader and each.reader in (*LISTS, _RETRIED)
        unnamed = each.test not in named and each.reader != _RETRIED
        if each.weight >= Weight.TEST or (each.weight > Weight.LAST_WORDS and (listed or unnamed)):
            reported.append(each)
            named.add(each.test)
    return reported


def _decisive(log: Log, reports: Mapping[range, list[Sighting]]) -> range:
    """The first failed step ends a job, and later ones fail in its wake.

    The exception is a tolerated step, after which the job went on to its real work.
    """
    part, *later_parts = reports
    for later in later_parts:
        lengths = [len(log.filled(each.start, each.stop)) for each in (part, later)]
        went_on = lengths[1] > 30 + 4 * lengths[0]
        weight, later_weight = reports[part][0].weight, reports[later][0].weight
        if weight < Weight.TEST and later_weight - weight > (-15 if went_on else 30):
            part = later
    return part
