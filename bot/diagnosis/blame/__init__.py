"""Which line of a change a failure points to. A wrong accusation costs more than none."""

from collections.abc import Callable, Iterator

from bot.diagnosis.blame import ties
from bot.diagnosis.blame.changes import Changes, Read
from bot.diagnosis.finding import Blame, Finding
from bot.logs.failure import Failure

_Tie = Callable[[Failure, Changes], Iterator[Blame]]

_FAILURES = 10  # a finding may have hundreds, all alike

# Strongest first.
_TEST_TIES: tuple[_Tie, ...] = (
    ties.line_in_traceback,
    ties.missing_name,
    ties.function_in_traceback,
    ties.failing_test,
    ties.symbol_in_use,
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


def blame(finding: Finding, diff_text: str, read: Read | None = None) -> Blame | None:
    """The line at head that the finding implicates, if any.

    `read` gives the text of a file at head, or None. Without it, symbols are followed only
    through the source that the log and the diff happen to show.
    """
    changes = Changes(diff_text, read)
    suspects = (
        suspect
        for tie in _TIES_BY_CAUSE.get(finding.cause, _TEST_TIES)
        for failure in finding.failures[:_FAILURES]
        for suspect in tie(failure, changes)
    )
    return next(suspects, None)
