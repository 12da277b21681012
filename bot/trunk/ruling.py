"""Whether to act on a breakage, and if not, why not."""

from dataclasses import dataclass
from enum import StrEnum

from bot.confirm.probe.model import BLAMING, Conclusion
from bot.trunk.breakage import Breakage


class Refusal(StrEnum):
    INFRASTRUCTURE = "infrastructure"
    NOT_A_TEST = "not-a-test"
    NO_COMMITS = "no-commits"
    NO_RUNNER = "no-runner"

    UNDER_WAY = "under-way"
    NO_RESULT = "no-result"
    FLAKY = "flaky"
    STEADY_FLAKE = "steady-flake"
    NOT_PROVEN = "not-proven"
    SEVERAL_SUSPECTS = "several-suspects"

    RECOVERED = "recovered"
    ALREADY_REVERTED = "already-reverted"
    ALREADY_TOLD = "already-told"
    REVERT_OPEN = "revert-open"
    NO_PULL = "no-pull"
    IS_A_REVERT = "is-a-revert"
    OPTED_OUT = "opted-out"
    DAILY_CAP = "daily-cap"

    @property
    def needs_a_person(self) -> bool:
        return self not in _IN_HAND


_IN_HAND = {
    Refusal.UNDER_WAY,
    Refusal.FLAKY,
    Refusal.RECOVERED,
    Refusal.ALREADY_REVERTED,
    Refusal.ALREADY_TOLD,
    Refusal.REVERT_OPEN,
}


@dataclass(frozen=True)
class RevertPreconditions:
    """How things stand with a proven culprit, just before the write."""

    still_red: bool
    reverted: bool
    told: bool  # for another failure
    revert_open: bool  # by someone's request
    has_pull: bool
    is_revert: bool
    opted_out: bool
    left_today: int  # of the daily cap


def why_untested(breakage: Breakage, has_runner: bool) -> Refusal | None:
    return _first(
        (breakage.infrastructure, Refusal.INFRASTRUCTURE),
        (not breakage.test, Refusal.NOT_A_TEST),
        (breakage.onset.green == breakage.onset.red, Refusal.NO_COMMITS),
        (not has_runner, Refusal.NO_RUNNER),
    )


def why_unproven(conclusion: Conclusion | None, steady: bool) -> Refusal | None:
    """A conclusion names a culprit only after runs of both that commit and its parent."""
    if conclusion is None:
        return Refusal.NO_RESULT
    return _first(
        (conclusion.verdict == "flaky", Refusal.STEADY_FLAKE if steady else Refusal.FLAKY),
        (conclusion.verdict not in BLAMING, Refusal.NOT_PROVEN),
        (not conclusion.culprit, Refusal.SEVERAL_SUSPECTS),
    )


def why_spared(charge: RevertPreconditions) -> Refusal | None:
    return _first(
        (not charge.still_red, Refusal.RECOVERED),
        (charge.reverted, Refusal.ALREADY_REVERTED),
        (charge.told, Refusal.ALREADY_TOLD),
        (charge.revert_open, Refusal.REVERT_OPEN),
        (not charge.has_pull, Refusal.NO_PULL),
        (charge.is_revert, Refusal.IS_A_REVERT),
        (charge.opted_out, Refusal.OPTED_OUT),
        (charge.left_today <= 0, Refusal.DAILY_CAP),
    )


def _first(*rules: tuple[bool, Refusal]) -> Refusal | None:
    return next((refusal for applies, refusal in rules if applies), None)
