"""With no runner, CI's own job is run again."""

import time

import pytest

from tests.actions import EXIT
from tests.flows.confirmation.lab import BAD, LOG, PROJECT, TEST
from tests.flows.lab import propose, sheriffs_pulls

pytestmark = pytest.mark.slow

LISTED = "confirmation: {rerun_on_trunk: [TEST]}"
RED = f"{LOG}=== 1 failed in 0.1s ===\n{EXIT}"
GREEN = "=== 1 passed in 0.1s ===\n"


def with_torch(version, log):
    return f"Successfully installed numpy-2.1.0 torch-{version}\n{log}"


class Ci:
    """A trunk that has been green for eight commits."""

    def __init__(self, sheriff, policy=LISTED, green=GREEN, automatic=False):
        diagnosis = f"diagnosis: {{update_seconds: 0, automatic: {automatic}}}"
        self.sheriff, self.repo = sheriff, sheriff.watch(f"{{{diagnosis}, {policy}}}")
        self.repo.commit("main", PROJECT)
        for number in range(8):
            self.base = self.repo.add_run(self.repo.commit("main", {"n": str(number)}), "ci")
            self.end(self.base, green)

    def end(self, run, log):
        run.add_job("test", "failure" if EXIT in log else "success", log)
        run.complete()

    def red_pull(self, log=RED):
        self.pull = propose(self.repo, "Speed up double", BAD)
        self.head = self.pull.add_run("ci")
        self.end(self.head, log)
        self.sheriff.settle()
        return self.pull

    def serve(self, head=RED, base=GREEN):
        """End each re-run as it comes. Returns how many there were."""
        for count in range(20):
            self.sheriff.settle()
            if not (going := [run for run in self.repo.runs if run.status != "completed"]):
                return count
            self.end(going[0], head if going[0] is self.head else base)
        raise AssertionError("The re-runs never end.")

    @property
    def reply(self):
        return self.sheriff.comments(self.pull)[-1]


def test_a_steady_regression_takes_four_reruns_though_an_answer_is_lost(sheriff):
    ci = Ci(sheriff)
    pull = ci.red_pull()
    sheriff.github.fail("POST", "/rerun", 502, after_write=True)
    sheriff.ask(pull, "!confirm")
    sheriff.let_time_pass()
    assert ci.reply.startswith("**Re-running** the job in CI")
    assert ci.serve() == 4
    assert ci.reply.splitlines()[:2] == [
        f"### Confirmed: this pull request breaks `{TEST}`",
        f"Re-ran `ci / test`: 2/2 runs fail at `{pull.head_sha[:7]}`, 2/2 pass at its parent. "
        "In CI's own runs it did not fail at the last 8 commits up to the base.",
    ]


def test_trunk_is_left_alone_until_the_job_is_listed(sheriff):
    ci = Ci(sheriff, policy="")
    sheriff.ask(ci.red_pull(), "!confirm")
    assert (ci.serve(), len(ci.base.attempts)) == (2, 1)
    assert ci.reply.startswith("### No verdict")
    assert 'confirmation:\n  rerun_on_trunk: ["ci / test"]' in ci.reply

    landed = ci.repo.add_run(ci.pull.merge(), "ci")
    ci.end(landed, RED)
    assert 'rerun_on_trunk: ["ci / test"]' in sheriff.ask(ci.pull, "!confirm")
    assert len(landed.attempts) == 1


def test_a_moved_package_is_named_and_no_commit_is_blamed(sheriff):
    ci, red = Ci(sheriff, green=with_torch("2.14.0.dev1", GREEN)), with_torch("2.14.0.dev2", RED)
    sheriff.ask(ci.red_pull(red), "!confirm")
    assert ci.serve(red, red) == 4
    assert ci.reply.startswith("### The environment changed")
    assert "last passed:** `torch 2.14.0.dev1 → 2.14.0.dev2`\n" in ci.reply


def test_our_lucky_pass_opens_no_gate_even_once_it_is_copied_but_a_persons_does(sheriff):
    gate = "gate: {enabled: true, quiet_seconds: 0, required: ['ci / test']}"
    ci = Ci(sheriff, f"{LISTED}, {gate}", automatic=True)
    pull = ci.red_pull()

    def conclusion():
        sheriff.let_time_pass()
        ours = [c for c in ci.repo.check_runs if (c.name, c.head_sha) == ("Sheriff", pull.head_sha)]
        return ours[-1].conclusion

    sheriff.ask(pull, "!confirm")
    assert ci.serve(head=GREEN) == 2
    assert ci.reply.startswith("### Not reproduced")
    assert conclusion() == "failure"
    ci.head.rerun(jobs=[])
    ci.head.add_job("docs", "success", "ok\n")
    ci.head.complete()
    assert conclusion() == "failure"
    ci.head.rerun()
    ci.end(ci.head, GREEN)
    assert conclusion() == "success"


def test_a_listed_job_proves_what_broke_trunk_and_our_reruns_start_nothing(sheriff):
    ci = Ci(sheriff, f"{LISTED}, trunk: {{action: revert}}")
    ci.pull = propose(ci.repo, "Speed up double", BAD)
    ci.head = ci.repo.add_run(ci.pull.merge(), "ci")
    ci.end(ci.head, RED)
    assert ci.serve() == 4
    assert [each.title for each in sheriffs_pulls(ci.repo)] == ['Revert "Speed up double (#1)"']
    assert ci.repo.issues == []


def test_a_failure_of_our_rerun_at_the_base_is_no_breakage_of_trunk(sheriff):
    ci = Ci(sheriff, f"{LISTED}, trunk: {{action: revert}}")
    sheriff.ask(ci.red_pull(), "!confirm")
    assert ci.serve(base=RED) == 5
    assert ci.reply.startswith("### The environment changed")
    assert (ci.repo.issues, sheriffs_pulls(ci.repo)) == ([], [])


def test_a_run_that_is_still_going_is_waited_for(sheriff):
    ci = Ci(sheriff)
    ci.pull = propose(ci.repo, "Speed up double", BAD)
    ci.head = ci.pull.add_run("ci")
    ci.head.add_job("test", "failure", RED)
    assert sheriff.ask(ci.pull, "!confirm").startswith("**Waiting** for a run that is still going")
    ci.head.complete()
    sheriff.let_time_pass()
    assert ci.serve() == 4


def too_old(ci):
    ci.head.created_at = time.time() - 31 * 86_400


def forbidden(ci):
    ci.sheriff.github.fail("POST", "/rerun", 403, message="Resource not accessible by integration")


@pytest.mark.parametrize(
    ("hinder", "cause"),
    [(too_old, "is over 30 days old"), (forbidden, "Grant it write access to Actions")],
)
def test_what_stands_in_the_way_is_named(sheriff, hinder, cause):
    ci = Ci(sheriff)
    pull = ci.red_pull()
    hinder(ci)
    assert cause in sheriff.ask(pull, "!confirm")
    assert len(ci.head.attempts) == 1


def test_reruns_stop_at_the_daily_cap_which_counts_the_jobs_that_need_ours(sheriff):
    ci = Ci(sheriff, "confirmation: {rerun_on_trunk: test, hours_per_day: 1}")
    sheriff.ask(ci.red_pull(), "!confirm")
    ci.head.add_job("report", "success", "ok\n").completed_at += 3600
    assert ci.serve() == 1
    assert "has used 1.0 of today's 1 hours" in ci.reply


def test_a_persons_pass_ends_it_even_where_our_request_was_lost(sheriff):
    ci = Ci(sheriff)
    pull = ci.red_pull()
    sheriff.ask(pull, "!confirm")
    ci.end(ci.head, RED)
    sheriff.settle()
    sheriff.github.fail("POST", "/rerun", 502)
    ci.end(ci.base, GREEN)
    sheriff.settle()
    ci.head.rerun()
    assert ci.serve(head=GREEN) == 1
    assert "Someone else's re-run of the job has since passed" in ci.reply


def test_a_failure_that_trunk_has_in_another_shard_is_not_blamed(sheriff):
    ci = Ci(sheriff, "confirmation: {rerun_on_trunk: 'test*'}")

    def sharded(run, first, second):
        for name, log in (("test (1)", first), ("test (2)", second)):
            run.add_job(name, "failure" if EXIT in log else "success", log)
        run.complete()

    sharded(ci.repo.add_run(ci.repo.commit("main", {"n": "last"}), "ci"), GREEN, RED)
    ci.pull = propose(ci.repo, "Reword", {"README": "1"})
    sharded(head := ci.pull.add_run("ci"), RED, GREEN)
    sheriff.ask(ci.pull, "!confirm")
    for _ in range(2):
        head.add_job("test (1)", "failure", RED)
        head.complete()
        sheriff.settle()
    assert ci.reply.startswith("### No verdict")
    assert "which may be another shard" in ci.reply


def test_a_new_failure_goes_before_trunks_and_is_asked_about_once(sheriff):
    old = "FAILED test_a.py::test_old - ValueError: the table has no rows\n"
    summary = "=== short test summary info ===\n"
    ci = Ci(sheriff)
    trunk = ci.repo.add_run(ci.repo.commit("main", {"n": "last"}), "ci")
    ci.end(trunk, f"{summary}{old}=== 1 failed, 1 passed in 0.1s ===\n{EXIT}")
    pull = ci.red_pull(RED.replace(summary, summary + old).replace("1 failed", "2 failed"))
    assert f"on `{TEST}`" in sheriff.ask(pull, "!confirm")
    assert sheriff.ask(pull, "!confirm test_scale.py").startswith("Sheriff is re-running that job")
    pull.close()
    sheriff.settle()
    assert "**Cancelled.** The pull request was closed" in sheriff.comments(pull)[0]
