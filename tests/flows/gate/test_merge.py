"""`!merge` and `!cancel`."""

import pytest

from tests.flows.diagnosis.ci import CPU, CUDA, PASS, failing, finish, on_base, on_pull, propose
from tests.flows.lab import RELEASE, sheriffs_pulls
from tests.harness import AUTHOR, MAINTAINER, STRANGER

GATE = "gate: {enabled: true, quiet_seconds: 0}"


def allow(sheriff, repo, more=GATE):
    sheriff.set_policy(
        repo, f"{{merge: {{enabled: true}}, diagnosis: {{update_seconds: 0}}, {more}}}"
    )


@pytest.fixture
def pull(sheriff, repo):
    allow(sheriff, repo)
    on_base(repo)
    pull = propose(repo)
    pull.review(MAINTAINER)
    return pull


def reply(sheriff, pull):
    sheriff.settle()
    return next(each for each in reversed(sheriff.comments(pull)) if not each.startswith("###"))


def test_it_waits_for_the_gate_and_merges_once_though_the_answer_is_lost(sheriff, repo, pull):
    repo.required_checks.add("Sheriff")
    run = pull.add_run("ci")
    assert sheriff.ask(pull, "!merge").startswith(f"Sheriff will merge `{pull.head_sha[:7]}`")
    sheriff.github.fail("PUT", "/merge", 502, after_write=True)
    finish(run, {CUDA: PASS})
    said, sha = reply(sheriff, pull), pull.landed_sha
    assert said == f"**Merged** into `main` as [{sha[:7]}]({repo.html_url}/commit/{sha})."


def test_with_no_gate_it_waits_as_a_gate_would(sheriff, repo, pull, wait):
    allow(sheriff, repo, "gate: {quiet_seconds: 60}")
    on_pull(pull, PASS)
    assert "will merge" in sheriff.ask(pull, "!merge")
    wait(61)
    assert pull.merged


def test_what_people_have_said_decides_first(sheriff, repo):
    on_pull(pull := propose(repo), PASS)
    assert "`!merge` is off here" in sheriff.ask(pull, "!merge")
    allow(sheriff, repo)
    repo.grant("reviewer", "write")
    pull.review(STRANGER)
    assert "needs an approval" in sheriff.ask(pull, "!merge")
    pull.review(MAINTAINER)
    pull.review("reviewer", "CHANGES_REQUESTED")
    pull.review("reviewer", "COMMENTED")
    assert "`reviewer` has requested changes" in sheriff.ask(pull, "!merge -i")
    pull.review("reviewer")
    assert "needs write access" in sheriff.ask(pull, "!merge", by=AUTHOR)
    assert sheriff.ask(pull, "!merge").startswith("**Merged**")


def test_a_push_cancels_it_even_before_the_command_is_read(sheriff, pull):
    sheriff.ask(pull, "!merge")
    pushed = pull.push({"a": "1"})
    assert f"`{pushed[:7]}` was pushed after the request" in reply(sheriff, pull)

    lost = sheriff.github.drop_webhooks("issue_comment", times=1)
    pull.comment(MAINTAINER, "!merge")
    late = sheriff.github.deliveries[-1]
    late.payload["comment"]["created_at"] = "2020-01-01T00:00:00Z"
    pushed = pull.push({"a": "2"})
    on_pull(pull, PASS)
    lost.cancel()
    sheriff.github.redeliver(late)
    assert f"`{pushed[:7]}` was pushed after the request" in reply(sheriff, pull)
    assert not pull.merged


def test_ignoring_lists_what_is_unknown_but_branch_rules_hold(sheriff, repo, pull):
    unknown = on_pull(pull, failing(), job=CPU)
    repo.add_check_run(pull.head_sha, "coverage")
    sheriff.settle()
    assert "`!merge -i` passes over [ci / test (cpu)]" in sheriff.ask(pull, "!merge")
    repo.required_checks.add("Sheriff")
    assert 'check "Sheriff" is failing' in sheriff.ask(pull, "!merge -i")
    repo.required_checks.clear()
    said = sheriff.ask(pull, "!merge -i")
    assert pull.merged
    assert f"[ci / test (cpu)]({unknown.html_url}), [coverage](" in said


def test_ignoring_waits_for_the_base_and_never_passes_over_its_own_failure(sheriff, repo):
    allow(sheriff, repo)
    base = repo.add_run("main", "ci")
    on_pull(pull := propose(repo), failing())
    pull.review(MAINTAINER)
    sheriff.settle()
    assert "will merge" in sheriff.ask(pull, "!merge -i")
    finish(base, {CUDA: PASS})
    assert "is this pull request's own, and `-i` never passes over that" in reply(sheriff, pull)
    assert not pull.merged


def test_its_own_failure_stands_until_the_job_passes(sheriff, pull):
    run = on_pull(pull, failing()).run
    sheriff.settle()
    run.rerun()
    run.add_job(CUDA, "cancelled")
    run.complete()
    sheriff.settle()
    assert "this pull request's own" in sheriff.ask(pull, "!merge -i")
    run.rerun()
    finish(run, {CUDA: PASS})
    assert "reads as a question" in sheriff.ask(pull, "!merge?")
    assert sheriff.ask(pull, "!merge").startswith("**Merged**")


def test_closing_ends_it_and_a_pause_does_not(sheriff, repo, pull):
    run = pull.add_run("ci")
    sheriff.ask(pull, "!merge")
    pull.close()
    pull.reopen()
    assert "closed" in reply(sheriff, pull)
    sheriff.ask(repo.open_issue("Stop"), "!pause")
    sheriff.ask(pull, "!merge")
    finish(run, {CUDA: PASS})
    assert reply(sheriff, pull).startswith("**Merged**")


def test_cancel_ends_all_that_waits(sheriff, repo, pull):
    repo.create_branch(RELEASE)
    run = pull.add_run("ci")
    run.add_job(CUDA, "failure", failing())
    sheriff.settle()
    for command in ("!merge", "!rerun", f"!cherry-pick --onto {RELEASE}", "!confirm"):
        sheriff.ask(pull, command)
    assert sheriff.ask(pull, "!cancel") == (
        f"Cancelled the merge, a re-run, the pick onto `{RELEASE}` and a confirmation."
    )
    assert sum("`maintainer` cancelled it" in each for each in sheriff.comments(pull)) == 4
    run.complete()
    assert sheriff.ask(pull, "!cancel") == "Nothing was waiting here."
    pull.merge()
    sheriff.let_time_pass()
    assert (len(run.attempts), sheriffs_pulls(repo)) == (1, [])


def test_a_cancel_that_overtakes_its_merge_still_ends_it(sheriff, pull):
    on_pull(pull, PASS)
    sheriff.github.drop_webhooks("issue_comment", times=1)
    pull.comment(MAINTAINER, "!merge")
    late = sheriff.github.deliveries[-1]
    sheriff.ask(pull, "!cancel")
    sheriff.github.redeliver(late)
    sheriff.let_time_pass()
    assert (sheriff.comments(pull)[0], pull.merged) == ("Cancelled the merge.", False)
