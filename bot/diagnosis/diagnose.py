"""Logs and reports to a diagnosis.

`diagnose_log` does it for one. For several, `read` each and `combine` the readings.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from io import BytesIO

from bot import patterns
from bot.ci.matching import fingerprint
from bot.diagnosis.causes import Cause
from bot.diagnosis.finding import Diagnosis
from bot.diagnosis.grouping import group
from bot.logs.failure import Reading, Totals
from bot.logs.files import read_file
from bot.logs.read import Hints, read_log
from bot.logs.steps import FailedStep
from bot.logs.streams import Readable


def diagnose_log(
    stream: Readable,
    *,
    rules: Sequence[Cause] = (),
    source: str = "",
    failed_steps: Sequence[FailedStep] | None = None,
    noise: Collection[str] = (),
) -> Diagnosis:
    """Diagnoses one log, report or archive. The arguments are those of `read`."""
    readings = read(stream, rules=rules, source=source, failed_steps=failed_steps, noise=noise)
    return combine(readings, rules=rules)


def diagnose_text(text: str, *, rules: Sequence[Cause] = ()) -> Diagnosis:
    """Diagnoses a program's output."""
    stream = BytesIO(text.encode(errors="replace"))
    return combine([read_log(stream, "", _hints(rules, None, ()))], rules=rules)


def read(
    stream: Readable,
    *,
    rules: Sequence[Cause] = (),
    source: str = "",
    failed_steps: Sequence[FailedStep] | None = None,
    noise: Collection[str] = (),
) -> list[Reading]:
    """Reads a log, a JUnit report, or a gzip or zip of them, from a stream that need not seek.

    Every failure remembers `source`. With `failed_steps`, it is a CI job's log and is read in
    full, and the best evidence is reported however weak it is. `noise` comes from `noise_in`.
    Raises `BadInput` if nothing can be read.
    """
    return read_file(stream, source, _hints(rules, failed_steps, noise))


def combine(readings: Iterable[Reading], *, rules: Sequence[Cause] = ()) -> Diagnosis:
    """Groups the failures of several logs and reports by cause."""
    readings = list(readings)
    totals = [each.totals for each in readings if each.totals]
    return Diagnosis(
        findings=tuple(group([each.failures for each in readings], rules)),
        flaky_tests=tuple(dict.fromkeys(test for each in readings for test in each.flaky_tests)),
        totals=sum(totals, Totals()) if totals else None,
        notes=tuple(note for each in readings for note in each.notes),
    )


def noise_in(passed_job: Reading) -> frozenset[str]:
    """The fingerprints of whatever looks like a failure in the log of a job that passed."""
    return frozenset(filter(None, map(fingerprint, passed_job.other_errors)))


def with_blame(
    diagnosis: Diagnosis,
    diff_text: str,
    read_source: Callable[[str], str | None] | None = None,
    *,
    presumed_guilty: bool = False,
) -> Diagnosis:
    """Ties each finding to a line of the diff, where it can. The arguments are `SuspectDiff`'s."""
    from bot.diagnosis.blame import SuspectDiff  # most runs have no diff, and start-up time counts

    diff = SuspectDiff(diff_text, read_source, presumed_guilty=presumed_guilty)
    return replace(diagnosis, findings=tuple(map(diff.blamed, diagnosis.findings)))


def _hints(
    rules: Sequence[Cause], failed_steps: Sequence[FailedStep] | None, noise: Collection[str]
) -> Hints:
    def matches_rule(text: str) -> bool:
        return any(patterns.found(rule.signs, text) for rule in rules)

    return Hints(
        failed_steps=failed_steps,
        matches_rule=matches_rule if rules else None,
        is_noise=(lambda failure: fingerprint(failure) in noise) if noise else None,
    )
