"""The gate's decisions, and which checks a merge bot's list names."""

from dataclasses import replace

import pytest

from bot.ci.attribution import FailureHistory
from bot.ci.comparison import Baseline
from bot.ci.results import CheckResult, Gap, GapKind, RunResult, State
from bot.ci.verdicts import Witness
from bot.diagnosis.assessment import CiFacts, FailedJob, assess
from bot.diagnosis.gate import GateSettings, decide
from bot.diagnosis.ignored import among
from tests.ci.jobs import DRIVER, PASS, baseline, pytest_log, result, settled, shard

SETTINGS = GateSettings(required=(), quiet=60, start=900, stall=86_400, pass_without_ci=False)
RUN = RunResult("ci", "runs/1", State.PASSED, "ci.yml", "pull_request")
NAME = "test (default, 1, 5, a10g)"
ROWS = pytest_log(test_a="ValueError: no rows")
STOPPED = ROWS.replace("=== 1", "!!! stopping after 1 failures !!!\n=== 1")


def job(state=State.PASSED, run=RUN, name=NAME, id=70, **facts):
    return CheckResult(
        f"{run.title} / {name}", f"{run.url}/job/{id}", state, name, run=run, **facts
    )


def failed(base=(), log=ROWS, history=None, run=RUN, name=NAME, id=70, skipped=(), **facts):
    own = replace(shard(log, name, f"{run.url}/job/{id}", run), **facts)
    head = settled(result(own, skipped_jobs=skipped))
    return FailedJob(head, base and (base,), history or FailureHistory())


def other(state, name="jenkins"):
    return CheckResult(name, "", state)


def assessed(*parts):
    red = tuple(each for each in parts if isinstance(each, FailedJob))
    checks = [each for each in parts if isinstance(each, CheckResult)]
    checks += [each for job in red for each in job.result.shards]
    runs = {each for each in parts if isinstance(each, RunResult)} | {each.run for each in checks}
    jobs, elsewhere = (tuple(e for e in checks if bool(e.run) is ours) for ours in (True, False))
    return assess(
        CiFacts(jobs, elsewhere, tuple(runs - {None}), red), blame=lambda finding: finding
    )


def ruled(parts, **terms):
    """The reason, then the conclusion at once and after a day."""
    now, later = (
        decide(assessed(*parts), replace(SETTINGS, **terms), idle) for idle in (0, 86_400)
    )
    return later.reason.name, now.conclusion, later.conclusion


[SEEN] = shard(ROWS).failures
FLAKY = FailureHistory({SEEN.key: [(SEEN.failure, Witness("abc1234", "runs/0/job/0"))]})
GREEN, RED = baseline(PASS), baseline(ROWS)
UNFINISHED = Baseline(result(job(State.RUNNING)))
RUNNING = replace(RUN, state=State.RUNNING)
SLOW = replace(RUNNING, title="slow", url="runs/2")
LABELLER = replace(RUN, event="pull_request_target")
HALF_READ = (replace(shard(ROWS).steps[0], gaps=(Gap(GapKind.PARTLY_READ),)),)
OPENS, SHUTS = ("CLEAR", None, "success"), ("UNEXCUSED", "failure", "failure")


def waits(reason):
    return reason, None, "failure"


CASES = {
    "green": ([job(), other(State.PASSED)], OPENS),
    "broken on trunk": ([failed(RED)], OPENS),
    "flaky": ([failed(GREEN, history=FLAKY)], OPENS),
    "flaky ahead in the queue too": ([failed(replace(RED, landed=False), history=FLAKY)], OPENS),
    "a machine kept the tests from running": ([failed(log=DRIVER)], waits("UNTESTED")),
    "stopped at trunk's failure": ([failed(baseline(STOPPED), STOPPED)], waits("UNTESTED")),
    "jobs waited for the excused one": ([failed(RED, skipped=("slow",))], waits("UNTESTED")),
    "unstable": ([failed(GREEN, unstable=True)], OPENS),
    "new": ([failed(GREEN)], SHUTS),
    "new, while another workflow runs": ([failed(GREEN), SLOW], SHUTS),
    "new beside an excused one": ([failed(RED), failed(GREEN, id=71)], SHUTS),
    "no baseline": ([failed()], SHUTS),
    "the lookup failed": ([failed(None)], SHUTS),
    "an unread log": ([job(State.FAILED, unread="It has expired.")], SHUTS),
    "an excused failure, then a hang": ([failed(RED, timed_out=True)], SHUTS),
    "new, but perhaps allowed to fail": ([failed(GREEN, run=RUNNING)], waits("RUNNING")),
    "a late log": ([job(State.FAILED, unread="None yet.", provisional=True)], waits("EVIDENCE")),
    "the base is running": ([failed(UNFINISHED)], waits("EVIDENCE")),
    "inherited in the queue": ([failed(replace(RED, landed=False))], waits("INHERITED")),
    "a run with no jobs yet": ([job(), SLOW], waits("RUNNING")),
    "a job that outlives its run": ([job(State.RUNNING)], waits("RUNNING")),
    "unapproved": ([job(), replace(SLOW, needs_approval=True)], waits("APPROVAL")),
    "a cancelled job": ([job(), job(State.CANCELLED, id=71)], waits("NO_RESULT")),
    "cancelled after an excuse": (
        [failed(RED, run=replace(RUN, state=State.CANCELLED))],
        waits("NO_RESULT"),
    ),
    "excused, but half read": ([failed(RED, steps=HALF_READ)], waits("UNTESTED")),
    "another system runs": ([job(), other(State.RUNNING)], waits("RUNNING")),
    "another system fails": ([job(), other(State.FAILED)], waits("NO_RESULT")),
    "nothing": ([], waits("NO_CI")),
    "every job skipped": ([RUN], waits("NO_CI")),
    "only bots": ([job(run=LABELLER), other(State.PASSED, "CLA")], waits("NO_CI")),
}


@pytest.mark.parametrize(("parts", "expected"), CASES.values(), ids=CASES)
def test_decisions(parts, expected):
    assert ruled(parts) == expected


@pytest.mark.parametrize(
    ("required", "parts", "expected"),
    [
        ("ci", [job()], OPENS),
        ("ci.yml", [job(run=LABELLER)], OPENS),
        ("ci / test (default)", [job()], OPENS),
        ("test*", [job()], OPENS),
        ("test [gpu]", [job(name="test [gpu]")], OPENS),
        ("jenkins", [other(State.PASSED)], OPENS),
        ("slow", [job()], waits("MISSING")),
        ("slow", [job(), replace(SLOW, state=State.PASSED)], waits("MISSING")),
        ("test*", [failed(RED, name="build")], waits("MISSING")),
    ],
)
def test_what_is_required_must_have_run(required, parts, expected):
    assert ruled(parts, required=[required]) == expected


def test_passing_without_ci_waits_for_it_first_and_waives_nothing_else():
    assert ruled([], pass_without_ci=True) == ("NO_CI", None, "success")
    assert ruled([], pass_without_ci=True, required=["ci"]) == waits("MISSING")
    assert ruled([other(State.FAILED)], pass_without_ci=True) == waits("NO_RESULT")


@pytest.mark.parametrize(
    ("announced", "named"),
    [
        ("[x](https://github.com/acme/lab/actions/runs/1/job/70?pr=3)", True),
        ("[x](https://hud.example/pr/acme/lab/3#70), [y](https://hud.example/8)", True),
        ("[ci / test (default, 1, 5, a10g)](https://hud.example/pr/acme/lab/3)", True),
        ("[test (default, 1, 5, a10g)](None)", True),
        ("lint, ci / test (default, 1, 5, a10g)", True),
        ("[x](https://hud.example/pr/acme/lab/3#170)", False),
        ("[ci / test (default, 2, 5, a10g)](https://hud.example/701)", False),
        ("[nightly-ci / test (default, 1, 5, a10g)](https://hud.example/9)", False),
    ],
)
def test_an_ignored_check_is_found_by_id_or_by_name(announced, named):
    assert bool(among(assessed(failed(GREEN)), announced).new) is named
