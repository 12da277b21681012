"""Whether a revert was right. Either answer needs evidence; without it, the revert is unproven."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from bot.confirm.probe.model import BLAMING, Conclusion

OnParent = Literal["passed", "same-failure", "unknown"]  # what CI's run of the job shows there


class Legitimacy(StrEnum):
    LEGITIMATE = "legitimate"
    NOT_LEGITIMATE = "not-legitimate"
    UNPROVEN = "unproven"


@dataclass(frozen=True)
class RevertVerdict:
    legitimacy: Legitimacy
    by_experiment: bool  # or else from CI's logs alone


def rule_on(
    on_parent: OnParent, tied_to_diff: bool, experiment: Conclusion | None
) -> RevertVerdict:
    """For one cause. Runs that could judge it outrank the logs."""
    if experiment and experiment.verdict in BLAMING:
        return RevertVerdict(Legitimacy.LEGITIMATE, by_experiment=True)
    clears = experiment and experiment.verdict in ("pre-existing", "flaky", "environment")
    if experiment and clears and experiment.base.failed:
        return RevertVerdict(Legitimacy.NOT_LEGITIMATE, by_experiment=True)
    if on_parent == "same-failure":
        return RevertVerdict(Legitimacy.NOT_LEGITIMATE, by_experiment=False)
    if experiment and experiment.verdict != "needs-device" and experiment.head.runs:
        return RevertVerdict(Legitimacy.UNPROVEN, by_experiment=True)
    # One red run after one green one is also what a flaky test looks like.
    if on_parent == "passed" and tied_to_diff:
        return RevertVerdict(Legitimacy.LEGITIMATE, by_experiment=False)
    return RevertVerdict(Legitimacy.UNPROVEN, by_experiment=False)


def overall(rulings: Sequence[RevertVerdict], all_read: bool) -> Legitimacy:
    """One failure of its own justifies a revert. To clear the change, every failure must."""
    found = {ruling.legitimacy for ruling in rulings}
    if Legitimacy.LEGITIMATE in found:
        return Legitimacy.LEGITIMATE
    if found == {Legitimacy.NOT_LEGITIMATE} and all_read:
        return Legitimacy.NOT_LEGITIMATE
    return Legitimacy.UNPROVEN
