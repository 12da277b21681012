"""Plays one case of the grid on the local GitHub, and compares the gate's answer with the truth."""

import itertools
import os
import random
import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bot.ci.verdicts import Outcome
from bot.diagnosis import gate
from bot.evidence.change import Change
from bot.flows.pull_checks.review import examine
from bot.github import pulls
from tests.actions import execute, report
from tests.grid.project import CHANGES, GREEN, TRUNKS, WORKFLOWS
from tests.harness import AUTHOR

_SETTINGS = gate.GateSettings(required=(), quiet=0, start=0, stall=0, pass_without_ci=False)


@dataclass(frozen=True)
class GridCase:
    workflow: str
    trunk: str
    change: str
    has_green_run: bool  # whether trunk's CI is on record from before it broke

    def __str__(self):
        history = "" if self.has_green_run else ", never seen green"
        return f"{self.workflow} | {self.trunk}{history} | {self.change}"


@dataclass(frozen=True)
class Played:
    case: GridCase
    guilty: bool
    trunk_ran_all: bool
    change_ran_all: bool
    breaks_only_failing_tests: bool
    answer: str  # cleared, blamed, unknown or untested
    why: str

    @property
    def mistake(self):
        if self.answer == "cleared" and self.guilty:
            return "a guilty change was cleared"
        if self.answer == "cleared" and not self.change_ran_all:
            return "an untested change was cleared"
        return (
            "an innocent change was blamed" if self.answer == "blamed" and not self.guilty else None
        )

    @property
    def is_decidable(self):
        """All tests ran without the change; and with it, unless its own fault stopped them.

        Blame needs a pass, so what only breaks a failing test in another way cannot be blamed.
        """
        ran_all = self.trunk_ran_all and (self.guilty or self.change_ran_all)
        return ran_all and not self.breaks_only_failing_tests

    @property
    def is_decided(self):
        return self.answer in ("cleared", "blamed")


def draw(count, seed):
    every = [
        GridCase(*each) for each in itertools.product(WORKFLOWS, TRUNKS, CHANGES, (True, False))
    ]
    return random.Random(seed).sample(every, min(count, len(every)))


def play(sheriff, case):
    """Sheriff must not be hearing webhooks: this looks once, when all has ended."""
    trunk = GREEN | TRUNKS[case.trunk]
    change = CHANGES[case.change](trunk)
    repo = sheriff.watch()
    repo.commit("main", GREEN, "Start")
    if case.has_green_run:
        _report(repo.add_run("main", "ci"), case, GREEN)
    repo.commit("main", TRUNKS[case.trunk] | {"version.txt": "2\n"}, "Go on")
    _report(repo.add_run("main", "ci"), case, trunk)
    repo.commit("change", change, "A change", AUTHOR)
    pull = repo.open_pull("A change", "change", author=AUTHOR)
    _report(pull.add_run("ci"), case, trunk | change)

    context = sheriff.context(repo)
    assessment = examine(Change.of(context, pulls.get(context.github, pull.number)))
    answer = "untested" if not assessment.unexcused else "unknown"
    if assessment.with_outcome(Outcome.NEW):
        answer = "blamed"
    elif gate.decide(assessment, _SETTINGS, idle=1).passes:
        answer = "cleared"
    grounds = [each.verdict.ground.name for each in assessment.findings]
    gaps = [gap.kind.name for each in assessment.untested for gap in each.gaps]

    on_green = GREEN | CHANGES[case.change](GREEN)
    broken = _passed(case, GREEN) & (_ran(case, on_green) - _passed(case, on_green))
    return Played(
        case,
        guilty=_fails(case, on_green),
        trunk_ran_all=_ran(case, trunk) >= _ran(case, GREEN),
        change_ran_all=_ran(case, trunk | change) >= _ran(case, on_green),
        breaks_only_failing_tests=bool(broken) and not broken & _passed(case, trunk),
        answer=answer,
        why=" ".join([*grounds, *gaps]),
    )


def _report(run, case, files):
    for name, (steps, _) in _executed(case.workflow, frozenset(files.items())).items():
        report(run, name, steps)
    run.complete()


def _fails(case, files):
    jobs = _executed(case.workflow, frozenset(files.items())).values()
    return any(step.conclusion == "failure" for steps, _ in jobs for step in steps)


def _ran(case, files):
    return {(job, note) for job, note in _notes(case, files) if not note.endswith(" passed")}


def _passed(case, files):
    notes = _notes(case, files)
    return {(job, note) for job, note in notes if (job, f"{note} passed") in notes}


def _notes(case, files):
    jobs = _executed(case.workflow, frozenset(files.items()))
    return {(name, check) for name, (_, ledger) in jobs.items() for check in ledger}


@cache
def _executed(workflow, files):
    """Each job's steps, and the checks that noted that they ran: tests, the linter, each compile."""
    jobs = {}
    for name, steps in WORKFLOWS[workflow].items():
        with tempfile.TemporaryDirectory() as folder:
            ledger, path = (
                Path(folder, "ledger"),
                f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            )
            ledger.touch()
            for tool in ("ruff", "gcc"):
                note = f'#!/bin/sh\necho "{tool} $*" >> "$LEDGER"\nexec {shutil.which(tool, path=path)} "$@"\n'
                Path(folder, tool).write_text(note)
                Path(folder, tool).chmod(0o755)
            device = "mi300" if "mi300" in name else "a100"
            ended = execute(
                dict(files), steps, LEDGER=str(ledger), DEVICE=device, PATH=f"{folder}:{path}"
            )
            jobs[name] = ended, ledger.read_text().splitlines()
    return jobs
