"""`!rerun`, and the re-run after a machine's fault."""

import pytest

from tests.flows.diagnosis.ci import CPU, CUDA, DRIVER, PASS, failing, finish, on_base, propose
from tests.flows.gate.guarded import checks, gate
from tests.harness import AUTHOR, STRANGER


@pytest.fixture
def pull(sheriff, repo):
    finish(repo.add_run("main", "ci"), {CUDA: PASS, CPU: PASS})
    return propose(repo)


def ci(sheriff, pull, logs):
    finish(run := pull.add_run("ci"), logs)
    sheriff.settle()
    return run


def spared(run):
    return [job.name for job in run.jobs]


def test_the_author_reruns_what_failed_within_the_cap(sheriff, pull):
    run = ci(sheriff, pull, {CUDA: failing(), CPU: PASS})
    assert "needs write access" in sheriff.ask(pull, "!rerun", by=STRANGER)
    sheriff.github.fail("POST", "/rerun-failed-jobs", 502, after_write=True)
    for _ in range(3):
        reply = sheriff.ask(pull, "!rerun", by=AUTHOR)
        assert (reply, spared(run)) == (f"Re-running `{CUDA}` in [ci]({run.html_url}).", [CPU])
        finish(run, {CUDA: failing()})
    assert "has had its 3 re-runs" in sheriff.ask(pull, "!rerun", by=AUTHOR)
    assert len(run.attempts) == 4


def test_a_named_job_waits_for_its_run_to_end(sheriff, pull):
    run = pull.add_run("ci")
    run.add_job(CUDA, "failure", failing())
    sheriff.settle()
    assert "Did you mean `test (cuda)`?" in sheriff.ask(pull, "!rerun test (cuba)")
    assert "is still going" in sheriff.ask(pull, f"!rerun {CUDA}")
    sheriff.ask(pull, f"!rerun {CUDA}", by=AUTHOR)
    finish(run, {CPU: failing()})
    sheriff.settle()
    assert sheriff.comments(pull)[-1].startswith(f"Re-running `{CUDA}` in")
    assert spared(run) == [CPU]
    finish(run, {CUDA: PASS})
    sheriff.let_time_pass()
    assert len(run.attempts) == 2


def test_only_the_pull_requests_own_ci_is_rerun(sheriff, repo, pull):
    finish(pull.add_run("deploy", event="workflow_dispatch"), {"deploy": failing()})
    finish(pull.add_run("publish", event="push"), {"upload": failing()})  # not the author's push
    pull.add_run("held").complete("action_required")
    sheriff.settle()
    assert "nothing to re-run" in sheriff.ask(pull, "!rerun", by=AUTHOR)
    assert "for an open pull request" in sheriff.ask(repo.open_issue("Red"), "!rerun")


def test_a_machines_fault_is_rerun_once_and_the_gate_opens_by_itself(sheriff, repo, pull):
    run = ci(sheriff, pull, {CUDA: DRIVER, CPU: PASS})
    assert (len(run.attempts), gate(sheriff, pull)[0]) == (2, None)
    assert checks(sheriff, repo, pull.head_sha)[-1].summary.startswith(
        f"Sheriff is re-running `{CUDA}` once."
    )
    finish(run, {CUDA: PASS})
    assert (gate(sheriff, pull)[0], sheriff.comments(pull)) == ("success", [])


def test_a_new_failure_beside_it_is_not_rerun_nor_the_fault_again(sheriff, pull):
    run = ci(sheriff, pull, {CUDA: DRIVER, CPU: failing()})
    assert spared(run) == [CPU]
    finish(run, {CUDA: DRIVER})
    sheriff.let_time_pass()
    assert len(run.attempts) == 2


def test_a_run_that_was_cancelled_or_replaced_is_left_so(sheriff, repo, pull):
    (cancelled := pull.add_run("ci")).add_job(CUDA, "failure", DRIVER)
    cancelled.cancel()
    other = propose(repo, "other", {"a": "1"})
    replaced, _ = other.add_run("ci"), other.add_run("ci")
    finish(replaced, {CUDA: DRIVER})
    sheriff.let_time_pass()
    assert (len(cancelled.attempts), len(replaced.attempts)) == (1, 1)


def test_nothing_is_rerun_in_an_outage_or_a_pause(sheriff, repo):
    on_base(repo)
    sheriff.ask(issue := repo.open_issue("Stop"), "!pause")
    run = ci(sheriff, paused := propose(repo, "paused"), {CUDA: DRIVER})
    sheriff.ask(paused, "!diagnose")
    assert len(run.attempts) == 1
    sheriff.ask(issue, "!resume")
    runs = [ci(sheriff, propose(repo, name, {name: "1"}), {CUDA: DRIVER}) for name in "ab"]
    assert [len(each.attempts) for each in (run, *runs)] == [2, 2, 1]


def test_a_missing_permission_is_told_once(sheriff, repo, pull):
    lacking = "Resource not accessible by integration"
    sheriff.github.fail("POST", "/rerun", 403, times=99, message=lacking)
    ci(sheriff, pull, {CUDA: DRIVER})
    ci(sheriff, other := propose(repo, "other", {"a": "1"}), {CUDA: DRIVER})
    [told] = [*sheriff.comments(pull), *sheriff.comments(other)]
    assert "Grant it write access to Actions" in told
    assert gate(sheriff, pull)[0] == "failure"
    assert "write access to Actions" in sheriff.ask(pull, "!rerun")
