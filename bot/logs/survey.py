"""Runs the readers over a log, and settles what they disagree on."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from bot.logs.cues import weigh
from bot.logs.exceptions import is_symptom, is_wrapper
from bot.logs.prefixes import strip_common
from bot.logs.readers import TEST_RUNNERS, TOOLS, Reader, readers_for
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

MAX_SIGHTINGS = 2000  # for each reader
_MAX_WEIGHED = 6000  # lines at the end of a step or of a test's output
_MAX_EXPLAINED = 100_000  # lines of tests' output, in all
_PROGRAMS = ("ctest", "meson", "bazel")


class Survey:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.sightings: list[Sighting] = []
        self.recoveries: list[Recovery] = []
        self.claimed = bytearray(len(log))  # for each line, whether a reader has taken it
        self.complete = True

    def run(self, readers: Iterable[Reader]) -> None:
        for reader in readers:
            taken: list[Sighting] = []
            for each in reader(self.log):
                if isinstance(each, Recovery):
                    self.recoveries.append(each)
                elif each.weight == Weight.HARMLESS:
                    self._claim(each.report)
                elif not self.claimed[each.at] or (each.test and self._shares(each, taken)):
                    self._claim(each.report)
                    taken.append(each)
                    if len(taken) == MAX_SIGHTINGS:
                        self.complete = False
                        break
            self.sightings += taken

    def _claim(self, lines: range) -> None:
        self.claimed[lines.start : lines.stop] = b"\1" * len(lines)

    @staticmethod
    def _shares(sighting: Sighting, taken: list[Sighting]) -> bool:
        """Some runners print one report under the names of several tests."""
        return bool(taken) and taken[-1].at == sighting.at

    def unclaimed(self, lines: range, limit: int = _MAX_WEIGHED) -> Iterator[Sighting]:
        """What the general ranking makes of the lines that no reader took."""
        for at in islice((i for i in reversed(lines) if not self.claimed[i]), limit):
            if weight := weigh(self.log[at]):
                yield guess(self.log, at, weight, lines)


def survey(log: Log) -> Survey:
    found = Survey(log)
    found.run(readers_for(log, TEST_RUNNERS, TOOLS))
    found.sightings = _without_echoes(log, found.sightings)
    tests = sorted((e for e in found.sightings if e.test and not e.output), key=lambda e: e.at)
    places, budget = [each.at for each in tests], _MAX_EXPLAINED
    for place, each in enumerate(found.sightings):
        first = tests[
            (at := bisect_left(places, each.output.start)) : at + (each.reader in _PROGRAMS)
        ]
        if first and first[0].at in each.output and first[0].weight >= Weight.TEST:
            # A program fails with its first test, whose own reader knows best why.
            found.sightings[place] = replace(first[0], test=each.test, reader=each.reader)
        elif each.output and budget > 0:
            budget -= len(each.output)
            found.sightings[place] = explained(log, each, _enough_to_explain(log, each))
    return found


def _enough_to_explain(log: Log, sighting: Sighting) -> float:
    """An exception that may stand by itself yields only to an error that ended a process."""
    line = log[sighting.at]
    stands = sighting.reader in ("pytest", "unittest") and is_symptom(line) and not is_wrapper(line)
    return Weight.FATAL - 3 if stands else Weight.HINT


def _without_echoes(log: Log, sightings: list[Sighting]) -> list[Sighting]:
    """Drops the second account of a failure.

    absl marks a test as gtest does, and then unittest reports it. xdist reports a dead worker,
    which has dumped its stack.
    """
    reported = {
        ".".join(e.test.split(".")[-2:]) for e in sightings if e.test and e.reader == "unittest"
    }
    dumped = {e.test for e in sightings if e.reader == "python" and e.weight >= Weight.TEST}
    return [
        each
        for each in sightings
        if not (each.reader == "gtest" and each.test in reported)
        if not (each.test in dumped and "crashed while running" in log[each.at])
    ]


def guess(log: Log, at: int, weight: float, within: range) -> Sighting:
    """A sighting of one line, with its neighbours. A line that ends in a colon leads to more."""
    report = range(at, min(at + 12, within.stop))
    after = log.filled(at + 1, min(at + 6, within.stop))[:3]
    before = log.filled(max(at - 2, within.start), at)[-1:]
    if log[at].endswith(":") and after and len(log[at].split()) <= 4:
        at, before = after[0], [at]
    evidence = [index for index in (*after, *before) if not log[index].startswith("##[group]")]
    return Sighting(at, report, weight, "general", None, evidence or [at], lead_in=10)


def explained(log: Log, sighting: Sighting, least: float = Weight.HINT) -> Sighting:
    """Takes the headline from a test's output, when that says more than its runner does."""
    inner = Survey(log.part(sighting.output))
    strip_common(inner.log.lines)  # such as the test's number, under `ctest --verbose`
    inner.run(readers_for(inner.log, TOOLS))
    suspects = [*inner.sightings, *inner.unclaimed(range(len(inner.log)))]
    best = max(suspects, key=lambda each: (each.weight, -each.at), default=None)
    if not best or best.weight < least or best.weight <= weigh(log[sighting.at]):
        last_words = log.filled(sighting.output.start, sighting.output.stop)[-4:]
        report = sighting.report
        if sighting.output.start == report.stop:
            report = range(report.start, sighting.output.stop)
        evidence = [*sighting.shown(log), *(index for index in last_words if index in report)]
        return replace(sighting, report=report, evidence=evidence)
    offset = sighting.output.start
    evidence = [offset + index for index in best.shown(inner.log)]
    return replace(
        sighting,
        at=offset + best.at,
        headline_lines=[offset + index for index in best.headline_lines],
        weight=Weight.TEST if sighting.test else max(sighting.weight, best.weight),
        evidence=[*evidence[:4], sighting.at, *evidence[4:]],
        frames=sighting.frames or best.frames,
    )
