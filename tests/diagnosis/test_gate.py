"""The gate's rulings, and which checks a merge bot's list names."""

from dataclasses import replace
from io import BytesIO

import pytest

from bot.ci.fingerprint import fingerprint
from bot.diagnosis.assessment import assess
from bot.diagnosis.attribution import BaseResult, Precedents, Witness
from bot.diagnosis.ci import CiFacts, JobFacts, RunFacts, State
from bot.diagnosis.diagnose import read
from bot.diagnosis.gate import GateSettings, rule
from bot.diagnosis.ignored import among
from tests.flows.diagnosis.ci import DRIVER, failing

TERMS = GateSettings(required=(), quiet=60, start=900, stall=86_400, pass_without_ci=False)
RUN = RunFacts("ci", "runs/1", State.PASSED, "ci.yml", "pull_request")
THERE = Witness("abc1234", "runs/0/job/0")


def readings(log):
    return tuple(read(BytesIO(log.encode())))


def job(state=State.PASSED, run=RUN, name="test (default, 1, 5, a10g)", id=70, **facts):
    return JobFacts(f"{run.title} / {name}", f"{run.url}/job/{id}", state, name, run=run, **facts)


def failed(base=(), log=None, flaky=None, **facts):
    precedents = Precedents(base and (base,), flaky or {})
    return job(State.FAILED, readings=readings(log or failing()), precedents=precedents, **facts)


def other(state, name="jenkins"):
    return JobFacts(name, "", state)


def assessed(*parts):
    jobs = tuple(each for each in parts if isinstance(each, JobFacts) and each.run)
    elsewhere = tuple(each for each in parts if isinstance(each, JobFacts) and not each.run)
    runs = {each if isinstance(each, RunFacts) else each.run for each in parts} - {None}
    return assess(CiFacts(jobs, elsewhere, tuple(runs)), blame=lambda finding: None)


def ruled(parts, **terms):
    """The reason, then the conclusion at once and after a day."""
    now, later = (rule(assessed(*parts), replace(TERMS, **terms), idle) for idle in (0, 86_400))
    return later.reason.name, now.conclusion, later.conclusion


SAME = {fingerprint(readings(failing())[0].failures[0]): THERE}
GREEN, RED = BaseResult(THERE), BaseResult(THERE, failures=SAME)
UNFINISHED = BaseResult(THERE, running=True, conclusive=False)
RUNNING = replace(RUN, state=State.RUNNING)
SLOW = replace(RUNNING, title="slow", url="runs/2")
LABELLER = replace(RUN, event="pull_request_target")
HALF_READ = tuple(replace(each, notes=("too many errors",)) for each in readings(failing()))
OPENS, SHUTS = ("CLEAR", None, "success"), ("UNEXCUSED", "failure", "failure")


def waits(reason):
    return reason, None, "failure"


CASES = {
    "green": ([job(), other(State.PASSED)], OPENS),
    "broken on trunk": ([failed(RED)], OPENS),
    "flaky": ([failed(GREEN, flaky=SAME)], OPENS),
    "flaky ahead in the queue too": ([failed(replace(RED, landed=False), flaky=SAME)], OPENS),
    "infrastructure": ([failed(log=DRIVER)], OPENS),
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
    "excused, but half read": ([replace(failed(RED), readings=HALF_READ)], waits("NO_RESULT")),
    "another system runs": ([job(), other(State.RUNNING)], waits("RUNNING")),
    "another system fails": ([job(), other(State.FAILED)], waits("NO_RESULT")),
    "nothing": ([], waits("NO_CI")),
    "every job skipped": ([RUN], waits("NO_CI")),
    "only bots": ([job(run=LABELLER), other(State.PASSED, "CLA")], waits("NO_CI")),
}


@pytest.mark.parametrize(("parts", "expected"), CASES.values(), ids=CASES)
def test_rulings(parts, expected):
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
        ("test*", [failed(log=DRIVER, name="build")], waits("MISSING")),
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
