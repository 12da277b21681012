"""What to do about a cause, in the words of this log."""

from collections.abc import Sequence

from bot.diagnosis.causes.catalogue import Cause
from bot.logs.failure import Failure

_NO_RULE = "No rule fits this failure. The lines shown are the best evidence in the log."


def advise(cause: Cause | None, failures: Sequence[Failure]) -> str:
    return cause.advice if cause else _NO_RULE
