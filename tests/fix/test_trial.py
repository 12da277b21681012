"""What a patch's runs must show, and which hunks go. A function stands in for the runner."""

import json
from dataclasses import asdict, replace

import pytest

from bot.config.runners import Runner
from bot.confirm.actions.parcel import pack
from bot.confirm.probe.decision.comparison import Comparison, passes_to_show_a_fix
from bot.confirm.probe.decision.evidence import Evidence
from bot.confirm.probe.fixing.trial import Trial, try_patch
from bot.confirm.probe.fixing.undo import UndoSearch, hunks_to_undo
from bot.confirm.probe.model import Device, Observation, Request, Result, Run, Tally
from bot.confirm.report import BadReport
from bot.experiments.fix import TrialTask
from bot.fix.proof import read_trial
from bot.github.dispatch import MOST_CHARACTERS

A100, H100 = Device("cuda", "A100", "sm_80", 1), Device("cuda", "H100", "sm_90", 1)
TEST, OLD, OTHER = "a.py::test", "a.py::old", "a.py::other"
RUNS = (Run("compare", "head", (TEST,)),)
TRIAL = Trial("head", "a patch", RUNS, 4, A100, files=("a.py",), other_files=("b.py",))


def file(status="passed", *ids, skipped=0):
    return Result("", status, "Error" if ids else "", ids=ids, skipped=skipped)


def runner(patched=None, head=None, passes=("passed",) * 4, control="failed", device=A100):
    left, at_head = iter(passes), {"a.py": file("failed", TEST)} | (head or {})

    def observe(run):
        if run.purpose == "device":
            return Observation(run, device=device)
        if run.purpose == "compare":
            status = next(left) if run.variant.patch else control
            return Observation(run, results=(Result(TEST, status, "Error"),))
        known = (patched or {}) if run.variant.patch else at_head
        return Observation(
            run, results=tuple(replace(known.get(e, file()), test=e) for e in run.tests)
        )

    return observe


@pytest.mark.parametrize(
    ("behaviour", "refusal"),
    [
        ({}, None),
        ({"passes": ["passed"] * 3 + ["crashed"]}, "`a.py::test` fails with it: `Error`."),
        ({"passes": ["skipped"]}, "With it, `a.py::test` is skipped (Error), which is no pass."),
        ({"passes": ["absent"]}, "With it, `a.py::test` is absent (Error), which is no pass."),
        ({"patched": {"a.py": file("failed", OTHER)}}, "With it, `a.py::other` newly fails: `Error`."),
        ({"patched": {"a.py": file("failed", TEST)}}, "With it, `a.py::test` newly fails: `Error`."),
        ({"patched": {"b.py": file("uncollected", "b.py")}}, "With it, `b.py` newly fails: `Error`."),
        ({"patched": {"a.py": file("failed", OLD)}, "head": {"a.py": file("failed", OLD, TEST)}}, None),
        ({"patched": {"a.py": file(skipped=1)}}, "It skips 1 more of the tests in `a.py`."),
        ({"patched": {"b.py": file(skipped=2)}, "head": {"b.py": file(skipped=2)}}, None),
        ({"patched": {"a.py": file("unfinished")}}, "`a.py` could not be run in full with it: unfinished."),
        ({"patched": {"b.py": file("unfinished")}}, None),
        ({"control": "passed"}, "This time `a.py::test` did not fail without it either."),
        ({"device": H100}, "The tests failed on A100 (sm_80), but this ran on H100 (sm_90)."),
    ],
)  # fmt: skip
def test_a_trial(behaviour, refusal):
    assert try_patch(TRIAL, runner(**behaviour)).refusal == refusal


def test_a_file_that_did_not_finish_is_not_said_to_be_checked():
    assert try_patch(TRIAL, runner({"b.py": file("unfinished")})).files == ("a.py",)


@pytest.mark.parametrize(
    ("status", "skipped", "refusal"),
    [
        ("skipped", 1, None),
        ("skipped", 3, "It skips 2 more of the tests in `a.py`."),
        ("passed", 0, "The check does not skip `a.py::test` here."),
    ],
)
def test_a_guard_may_skip_only_what_failed(status, skipped, refusal):
    observe = runner({"a.py": file(skipped=skipped)}, passes=[status] * 4)
    assert try_patch(replace(TRIAL, guarded=(TEST,)), observe).refusal == refusal


@pytest.mark.parametrize("broken", [Tally(0, 4), Tally(4, 4), Tally(10, 10), Tally(18, 2)])
def test_it_takes_the_passes_that_earn_a_confirmations_fixed(broken):
    passed, failed = (Result(TEST, "passed"),), (Result(TEST, "failed", "Error"),)
    base = Evidence(passed * broken.passed, failed * broken.failed, (), ())
    steps = {
        n: Comparison(TEST, base, Evidence(passed * n, (), (), ()), True).step() for n in range(21)
    }
    fixed = (n for n, step in steps.items() if getattr(step, "verdict", None) == "fixed")
    assert passes_to_show_a_fix(broken) == next(fixed, None)


@pytest.mark.parametrize("count", [0, 3, 7])
def test_a_report_that_lacks_runs_or_the_audit_proves_nothing(count):
    seen, observe = [], runner()
    try_patch(TRIAL, lambda run: seen.append(observe(run)) or seen[-1])
    assert len(seen) == 7
    with pytest.raises(BadReport):
        read_trial(TRIAL, "".join(json.dumps(asdict(e)) + "\n" for e in seen[:count]).encode())


def test_a_long_patch_fits_in_a_dispatch():
    patch = "".join(
        f"+    value_{n} = compute(inputs[{n * 7919}], scale={n / 7})\n" for n in range(500)
    )
    task = TrialTask(request=Request("base", "head"), trial=replace(TRIAL, patch=patch[:30_000]))
    assert len(pack(task.orders(Runner(name="fleet")))) < MOST_CHARACTERS - 2000


@pytest.mark.parametrize(
    ("passes", "max_runs", "undone"),
    [
        (lambda kept: 5 not in kept, 99, (5,)),
        (lambda kept: not kept & {2, 9}, 99, (2, 9)),
        (lambda kept: 5 not in kept and (6 not in kept or 5 in kept), 99, (5, 6)),
        (lambda kept: 0 not in kept, 99, ()),
        (lambda kept: 5 not in kept, 2, None),
    ],
    ids=["one", "each is enough to fail", "one needs the other", "in a test", "over the cap"],
)
def test_the_hunks_to_undo(passes, max_runs, undone):
    def observe(run):
        kept = {n for start, stop in run.variant.hunks for n in range(start, stop)}
        return Observation(run, results=(Result(TEST, "passed" if passes(kept) else "failed"),))

    search = UndoSearch("base", "head", RUNS, tuple(range(12)), tuple(range(1, 12)), max_runs, 60)
    assert hunks_to_undo(search, observe) == undone
