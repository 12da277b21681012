"""When a failure began, from one job's results along a branch."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.ci.results import Status


@dataclass(frozen=True)
class SuspectRange:
    """The commits that may have brought a failure: those after `green`, up to `red`."""

    red: str
    green: str | None  # None if no pass is in sight
    failures: int = 1  # in a row


def suspect_range(red: str, earlier: Iterable[tuple[str, Status]], passes: int = 1) -> SuspectRange:
    """`earlier` is newest first, and is read only until there are so many `passes` in a row.

    Ask for several where a flaky test's lucky pass would be no place to start from.
    """
    failures, green, lucky, in_a_row = 1, None, None, 0
    for sha, status in earlier:
        if status is Status.FAILED:
            red, failures, green, lucky, in_a_row = sha, failures + 1, None, green or lucky, 0
        elif status is Status.PASSED:
            green, in_a_row = green or sha, in_a_row + 1
            if in_a_row == passes:
                break
    return SuspectRange(red, green or lucky, failures)
