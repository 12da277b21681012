"""The check run as a required check. The rulings themselves are tested as a table."""

from tests.actions import Step, execute, report
from tests.flows.diagnosis.ci import (
    CPU,
    CUDA,
    PASS,
    UNRELATED,
    calls,
    failing,
    finish,
    on_base,
    on_pull,
    propose,
)
from tests.flows.gate.guarded import MERGE_BOT, checks, gate, set_gate

CLEAR = ("success", "Clear to merge: CI passes")
NEW = ("failure", "1 new failure, likely from this pull request")
EXCUSED = ("success", "Clear to merge: 1 failed job, not this pull request's doing")


def test_a_fork_waits_for_approval_for_ci_and_for_quiet_then_lists_what_it_excuses(
    sheriff, repo, wait
):
    set_gate(sheriff, repo, "")
    on_base(repo, UNRELATED, job=CPU)
    pull = propose(repo, fork=True)
    assert gate(sheriff, pull) == (None, "Waiting for CI to start")

    run = pull.add_run("ci", queued=True)
    run.complete("action_required")
    assert gate(sheriff, pull) == (None, "Waiting for approval to run ci")

    run.rerun()
    finish(run, {CPU: UNRELATED, CUDA: PASS})
    assert gate(sheriff, pull) == (None, "CI has ended; waiting 60 s in case more starts")

    later = pull.add_run("slow [gpu]")
    wait(60)
    assert gate(sheriff, pull) == (None, "Waiting for slow [gpu]")

    finish(later, {"long": PASS})
    wait(60)
    [only] = checks(sheriff, repo, pull.head_sha)
    assert only.conclusion == "success"
    assert only.title == "Clear to merge: 1 failed job, not this pull request's doing"
    assert "- **Broken on the base branch:** `ValueError: the table has no rows`" in only.summary
    assert sheriff.comments(pull) == []


def test_a_rerun_gets_a_new_check_and_a_skipped_run_hides_no_failure(sheriff, repo):
    on_base(repo)
    pull = propose(repo)
    run = on_pull(pull, failing()).run
    assert gate(sheriff, pull) == NEW

    finish(pull.add_run("lint"), {"ruff": PASS})
    pull.add_run("ci", queued=True).complete("skipped")
    assert gate(sheriff, pull) == NEW

    run.rerun()
    job = run.add_job(CUDA, None)
    assert gate(sheriff, pull) == (None, "Waiting for ci")

    job.finish("success", PASS)
    run.complete()
    assert [each.conclusion for each in checks(sheriff, repo, pull.head_sha)] == [
        "failure",
        "success",
    ]


def test_a_commit_with_no_ci_fails_with_the_reason_and_the_timer_ends(sheriff, repo, wait):
    pull = propose(repo, fork=True)
    wait(15 * 60)
    assert gate(sheriff, pull) == ("failure", "No CI ran")
    assert checks(sheriff, repo, pull.head_sha)[-1].summary.startswith(
        "No CI started in 15 minutes, so nothing shows that this commit works. "
        "Look for a merge conflict, `[skip ci]` or a path filter."
    )

    before = calls(sheriff, repo)
    wait(3600)
    assert calls(sheriff, repo) == before


def test_the_timer_makes_up_for_lost_webhooks_and_closes_a_replaced_commit(sheriff, repo, wait):
    pull = propose(repo)
    replaced = pull.head_sha
    sheriff.settle()
    pull.push({"notes": "1"})
    sheriff.settle()
    lost = sheriff.github.drop_webhooks(repo=repo)
    on_pull(pull, PASS)
    lost.cancel()
    assert gate(sheriff, pull) == (None, "Waiting for CI to start")

    wait(600)
    assert gate(sheriff, pull) == CLEAR
    assert gate(sheriff, pull, replaced) == ("cancelled", "No longer up for merging")


def test_a_timers_look_that_fails_after_writing_the_gate_is_done_again(sheriff, repo, wait):
    pull = propose(repo)
    sheriff.settle()
    lost = sheriff.github.drop_webhooks(repo=repo)
    on_pull(pull, failing())
    lost.cancel()
    fault = sheriff.github.fail("POST", "/comments$", 502)
    wait(600)
    assert (fault.hits, len(sheriff.comments(pull))) == (1, 1)


def test_what_waits_for_the_gate_is_named_and_can_be_ignored(sheriff, repo, wait):
    pull = propose(repo)
    repo.add_status(pull.head_sha, "tide", "pending")
    repo.add_check_run(pull.head_sha, "merging", None, app=MERGE_BOT)
    pull.add_run("automerge").add_job("wait", None)
    on_pull(pull, PASS)
    assert gate(sheriff, pull) == (None, "Waiting for automerge and 2 more")

    wait(24 * 3600)
    assert gate(sheriff, pull) == ("failure", "Gave up waiting for automerge and 2 more")

    sheriff.set_policy(
        repo,
        f"""
        merge_bots: {MERGE_BOT}[bot]
        diagnosis: {{automatic: false, update_seconds: 0}}
        gate: {{enabled: true, quiet_seconds: 0, ignore: [tide, automerge.yml]}}
        """,
    )
    pull.add_run("lint").complete()
    assert gate(sheriff, pull) == CLEAR


def test_another_system_that_starts_late_shuts_the_gate_again(sheriff, repo, monkeypatch):
    monkeypatch.setattr(sheriff.github.app, "events", sheriff.github.app.events | {"status"})
    pull = propose(repo)
    on_pull(pull, PASS)
    assert gate(sheriff, pull) == CLEAR

    repo.add_status(pull.head_sha, "jenkins", "pending")
    assert gate(sheriff, pull) == (None, "Waiting for jenkins")
    repo.add_status(pull.head_sha, "jenkins", "error")
    assert gate(sheriff, pull) == ("failure", "No usable result from jenkins")


def test_sheriffs_own_trouble_and_a_pause_both_shut_the_gate(sheriff, repo):
    pull, issue = propose(repo), repo.open_issue("Quiet, please")
    on_pull(pull, PASS)
    assert gate(sheriff, pull) == CLEAR

    sheriff.github.fail("GET", "/jobs$", 422)
    run = pull.add_run("slow", queued=True)
    assert gate(sheriff, pull) == ("failure", "Sheriff could not judge this commit")

    sheriff.ask(issue, "!pause")
    finish(run, {"long": PASS})
    assert gate(sheriff, pull) == (None, "Sheriff is paused")
    sheriff.ask(issue, "!resume")
    assert gate(sheriff, pull) == CLEAR


def test_a_second_pull_request_cannot_lend_a_commit_its_base(sheriff, repo):
    on_base(repo)
    pull = propose(repo)
    repo.commit("scratch", {"notes": "1"}, "Break it here too")
    on_base(repo, failing(), "scratch")
    on_pull(pull, failing())
    sheriff.settle()
    repo.open_pull("The same, elsewhere", "change", base="scratch")
    assert gate(sheriff, pull) == NEW


def in_queue(repo, group):
    return repo.add_run(group.head_sha, "ci", "merge_group", group.branch)


def test_the_queue_blames_the_one_ahead_and_lets_neither_through(sheriff, repo):
    on_base(repo)
    guilty, innocent = propose(repo), propose(repo, "docs", {"README": "Hello"}, fork=True)
    first, second = guilty.enqueue(), innocent.enqueue()
    assert gate(sheriff, innocent, second.head_sha) == (None, "Waiting for CI to start")

    ahead = in_queue(repo, first)
    finish(in_queue(repo, second), {CUDA: failing()})
    waiting = (None, "Waiting for evidence on ci / test (cuda)")
    assert gate(sheriff, innocent, second.head_sha) == waiting

    finish(ahead, {CUDA: failing()})
    assert gate(sheriff, guilty, first.head_sha) == NEW
    inherited = (None, "A pull request ahead in the queue fails ci / test (cuda)")
    assert gate(sheriff, innocent, second.head_sha) == inherited
    assert sheriff.comments(innocent) == []

    innocent.dequeue()
    assert gate(sheriff, innocent, second.head_sha) == ("cancelled", "No longer up for merging")


def test_the_queue_excuses_what_trunk_has_and_blames_what_only_the_last_has(sheriff, repo):
    on_base(repo, UNRELATED)
    lost = sheriff.github.drop_webhooks("merge_group")
    pulls = [propose(repo, name, {name: "Hello"}) for name in ("one", "two")] + [propose(repo)]
    pulls[2].push({"notes": "1"})  # so that its first parent is its own
    groups = [pull.enqueue("rebase") for pull in pulls]
    lost.cancel()
    for group, log in zip(groups, [UNRELATED, UNRELATED, failing()], strict=True):
        finish(in_queue(repo, group), {CUDA: log})

    assert [gate(sheriff, pulls[0], each.head_sha) for each in groups] == [EXCUSED, EXCUSED, NEW]


def test_a_job_that_stopped_at_trunks_failure_holds_the_gate_and_says_what_never_ran(sheriff, repo):
    tests = {"test_a.py": "def test_a(): pass\n", "test_ops.py": "def test_scale(): pass\n"}
    broken, steps = (
        {"test_a.py": "def test_a(): raise KeyError('x')\n"},
        [Step("Test", "pytest -x")],
    )

    def run_ci(run, files):
        job = report(run, "test", execute(files, steps))
        run.complete()
        return job

    run_ci(repo.add_run(repo.commit("main", tests), "ci"), tests)
    run_ci(repo.add_run(repo.commit("main", broken), "ci"), tests | broken)
    pull = propose(repo)
    job = run_ci(pull.add_run("ci"), tests | broken)

    assert gate(sheriff, pull) == ("failure", "Not fully tested: ci / test did not run to its end")
    assert (
        f"**Not tested**\n- [ci / test]({job.html_url}): It stopped early "
        "(`stopping after 1 failures`), so 1 test never ran, in `test_ops.py`. "
        "**Next:** once `main` is fixed, update this branch"
    ) in checks(sheriff, repo, pull.head_sha)[-1].summary
    assert sheriff.comments(pull) == []
