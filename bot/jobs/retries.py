"""What happens when a job raises."""

from dataclasses import dataclass

from bot.errors import BadInput, InDoubt, TryLater, Wait

_LONGEST_PAUSE = 600
_SECONDS_TO_SETTLE = 15  # a look that comes too soon would miss the write, and repeat it
_ATTEMPTS_IN_AN_OUTAGE = 15  # about an hour
_ATTEMPTS_AT_A_FAULT = 3  # a fault of our own may be a race
_ATTEMPTS_TO_TELL = 150  # about a day: someone is waiting for a reply


@dataclass(frozen=True)
class Retry:
    seconds: float
    counts: bool = True  # as one of the job's attempts


@dataclass(frozen=True)
class GiveUp:
    reason: str


def after(error: Exception, attempt: int, job_id: str, telling: bool = False) -> Retry | GiveUp:
    """`telling` is set once the job has given up, and is only trying to say so."""
    pause = min(2 ** (attempt - 1), _LONGEST_PAUSE)
    if isinstance(error, InDoubt):
        pause = max(pause, _SECONDS_TO_SETTLE)
    match error:
        case BadInput():
            return GiveUp(str(error))
        case Wait():
            return Retry(error.seconds or pause, counts=False)
        case TryLater() if attempt < (_ATTEMPTS_TO_TELL if telling else _ATTEMPTS_IN_AN_OUTAGE):
            return Retry(error.seconds or pause)
        case TryLater():
            return GiveUp(f"{error} Sheriff tried {attempt} times. Please ask again later.")
        case _ if attempt < _ATTEMPTS_AT_A_FAULT:
            return Retry(pause)
        case _:
            return GiveUp(
                f"Sheriff hit an error of its own (`{type(error).__name__}`). "
                f"Its operator will find the details in the log, under `{job_id}`."
            )
