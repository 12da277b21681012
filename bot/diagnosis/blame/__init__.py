"""Which line of a change a failure points to. A wrong accusation costs more than none."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bot.diagnosis.blame import ties
from bot.diagnosis.blame.changes import Changes, Read
from bot.diagnosis.blame.collisions import advice_on_collision
from bot.diagnosis.blame.suspects import any_edit, nearby_edit
from bot.diagnosis.blame.symbols import Symbols
from bot.diagnosis.blame.trace import Trace
from bot.diagnosis.finding import Blame, Finding

_Tie = Callable[[Trace], Iterator[Blame]]

_FAILURES = 10  # a finding may have hundreds, all alike
_RESTORE = (
    "This change removes the registration that the failing code needs. Restore it, or, if it was "
    "meant to go, change the code and the tests that still use it."
)

# Strongest first.
_TEST_TIES: tuple[_Tie, ...] = (
    ties.missing_registration,
    ties.missing_handler,
    ties.line_in_traceback,
    ties.missing_name,
    ties.function_in_traceback,
    ties.failing_test,
    nearby_edit,
)
_TIES_BY_CAUSE: dict[str | None, tuple[_Tie, ...]] = {
    # These strike whichever code happens to be running.
    "driver-or-runner": (),
    "network": (),
    "host-out-of-memory": (),
    "lint": (ties.named_line,),
    "build-error": (ties.named_line, ties.missing_name),
    "dependency": (ties.requirement,),
    "import-error": (ties.line_in_traceback, ties.missing_name, ties.requirement),
    "unsupported-dtype": (*_TEST_TIES, ties.new_dtype),
}


class SuspectDiff:
    """A diff to hold findings against. It and each file are read once, however many there are.

    `read` gives the text of a file at head, or None. Without it, symbols are followed only
    through the source that the log and the diff happen to show.

    With `presumed_guilty`, the question is where the change broke the test and not whether, so
    calls are followed to any depth. Such a blame is no evidence for a verdict.
    """

    def __init__(
        self, diff_text: str, read: Read | None = None, *, presumed_guilty: bool = False
    ) -> None:
        self._changes = Changes(diff_text, read)
        self._symbols = Symbols(self._changes)
        self._presumed_guilty = presumed_guilty

    def blamed(self, finding: Finding) -> Finding:
        """The finding with the line at head that it implicates, if any, and advice that fits."""
        distinct: dict[object, Trace] = {}  # the cases of a test that fail alike give one answer
        for failure in finding.failures[:_FAILURES]:
            trace = Trace(failure, self._changes, self._symbols)
            distinct.setdefault((trace.test_name, failure.frames, trace.headline), trace)
        traces = list(distinct.values())
        if finding.cause == "test-name-collision":
            finding = replace(finding, advice=advice_on_collision(traces[0]) or finding.advice)
        for tie in self._ties_for(finding):
            for trace in traces:
                for blame in tie(trace):
                    advice = _RESTORE if tie is ties.missing_registration else finding.advice
                    return replace(finding, blame=blame, advice=advice)
        return replace(finding, blame=None)

    def _ties_for(self, finding: Finding) -> list[_Tie]:
        chosen = _TIES_BY_CAUSE.get(finding.cause, _TEST_TIES)
        if finding.cause == "build-error" and finding.tests:  # a test may compile what it generates
            chosen += _TEST_TIES
        return [any_edit if self._presumed_guilty and tie is nearby_edit else tie for tie in chosen]
