"""A patch's trial and the search for hunks to undo: on this machine, or from a runner's report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.audit.compare import AuditPlan, compare
from bot.audit.run import read_inventories, take_inventory
from bot.audit.scope import Scope
from bot.config.runners import Runner
from bot.confirm.local import Progress, confirm, local_runs
from bot.confirm.probe.fixing.trial import Observe, Trial, TrialOutcome, try_patch
from bot.confirm.probe.fixing.undo import UndoSearch, hunks_to_undo
from bot.confirm.probe.model import Observation, Request, Run
from bot.confirm.probe.test_inventory.model import Inventory
from bot.confirm.report import BadReport, read_session
from bot.fix.reproduction import Cost, Reproduction, reproduction_of
from bot.git.repository import Repository

_FOR_DEVICE = re.compile(r"_(?:cpu|cuda|xpu|mps)(?:_\w+)?$")


@dataclass(frozen=True)
class TrialResult:
    outcome: TrialOutcome
    cost: Cost


@dataclass(frozen=True)
class UndoResult:
    hunks: tuple[int, ...] | None  # as `hunks_to_undo` gives them
    cost: Cost


@dataclass(frozen=True)
class LocalSteps:
    """The steps of a search, on this machine. To cancel, raise from `on_progress`."""

    repository: Repository
    runner: Runner
    on_progress: Callable[[Progress], None] = lambda _: None

    def reproduce(self, request: Request) -> Reproduction:
        seen: list[Observation] = []

        def note(progress: Progress) -> None:
            seen[:] = progress.observations
            self.on_progress(progress)

        return reproduction_of(confirm(self.repository, request, self.runner, note), seen)

    def trial(self, request: Request, trial: Trial) -> TrialResult:
        with local_runs(self.repository, request, self.runner, self.on_progress) as runs:
            runs.device = trial.device
            outcome = try_patch(trial, runs.observe)
            if not outcome.refusal:
                before = take_inventory(runs.session, _plan(trial), trial.head)
                after = take_inventory(
                    runs.session, _plan(trial), trial.head, before, trial.variant
                )
                outcome = replace(outcome, refusal=audit_refusal(trial, before, after))
        return TrialResult(outcome, Cost.of(runs.observations))

    def undo(self, request: Request, search: UndoSearch) -> UndoResult:
        with local_runs(self.repository, request, self.runner, self.on_progress) as runs:
            return UndoResult(hunks_to_undo(search, runs.observe), Cost.of(runs.observations))


def read_trial(trial: Trial, report: bytes) -> tuple[TrialResult, list[Observation]]:
    """The server's own verdict on what a runner saw. Raises BadReport."""
    lines, blank, inventories = report.partition(b"\n\n")
    seen = read_session(lines + blank[:1])
    outcome = try_patch(trial, _replay(seen))
    if not outcome.refusal:
        outcome = replace(outcome, refusal=audit_refusal(trial, *read_inventories(inventories)))
    return TrialResult(outcome, Cost.of(seen)), seen


def read_undo(search: UndoSearch, report: bytes) -> tuple[UndoResult, list[Observation]]:
    seen = read_session(report)
    return UndoResult(hunks_to_undo(search, _replay(seen)), Cost.of(seen)), seen


def audit_refusal(trial: Trial, before: Inventory, after: Inventory) -> str | None:
    """The audit sees no GPU, so there a capability check may skip every case of its test."""
    findings = compare(_plan(trial), before, after)
    guarded = set(map(_as_written, trial.guarded))
    skips = tuple(e for e in findings.newly_skipped if not guarded >= set(map(_as_written, e.ids)))
    unread = tuple(
        gap
        for gap in findings.unchecked
        if any(
            f not in before.unread or (f in trial.files and f not in after.parsed)
            for f in gap.files
        )
    )
    lost = replace(findings, newly_skipped=skips, unchecked=unread, uncompared=())
    return f"The audit finds {lost.summary}." if lost.has_problems else None


def _as_written(test_id: str) -> tuple[str, str]:
    """Its file and function, less the parameters and what PyTorch adds for a device."""
    parts = test_id.partition("[")[0].split("::")
    return parts[0], _FOR_DEVICE.sub("", parts[-1])


def _plan(trial: Trial) -> AuditPlan:
    return AuditPlan(trial.head, trial.head, Scope(trial.audited), trial.devices)


def _replay(observations: Sequence[Observation]) -> Observe:
    left = iter(observations)

    def observe(run: Run) -> Observation:
        if (seen := next(left, None)) is None or seen.run != run:
            raise BadReport("The probe's report does not hold the runs that Sheriff asked for.")
        return seen

    return observe
