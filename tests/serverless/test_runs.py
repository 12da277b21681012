"""What only a run with no server has to cope with."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.errors import BadInput, RateLimited
from bot.serverless import state_ref
from bot.serverless.state_ref import REF
from tests.flows.confirmation.lab import TEST
from tests.flows.confirmation.test_reruns import RED, Ci
from tests.flows.diagnosis import ci
from tests.flows.lab import RELEASE, merged, propose, revert_on, sheriffs_pulls, with_release
from tests.flows.reverts.autorevert import AUTOREVERT, revert_comment
from tests.harness import MAINTAINER, STRANGER
from tests.serverless.harness import SETTINGS, state_of

pytestmark = pytest.mark.slow

PICK = f"!cherry-pick --onto {RELEASE}"


@pytest.fixture
def repo(sheriff):
    return with_release(sheriff.watch())


@pytest.fixture
def fix(sheriff, repo):
    pull = merged(repo, "Double the scale", {"ops.py": "SCALE = 2\n"})
    sheriff.drop()
    return pull


def event_of(sheriff, thread, body, by=MAINTAINER):
    thread.comment(by, body)
    return "issue_comment", sheriff.drop()[-1].payload


def test_runs_that_overlap_or_repeat_do_the_work_once(sheriff, repo, fix):
    event = event_of(sheriff, fix, PICK)
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(sheriff.run, repo, *event) for _ in range(2)]
        runs.append(threads.submit(sheriff.sweep, repo))
    said = [line.text for run in runs for line in run.result()]
    assert said.count("answer-command: done") == 1
    assert (len(sheriffs_pulls(repo)), len(sheriff.comments(fix))) == (1, 1)
    assert state_of(repo)["held_until"] == 0


def test_the_sweep_answers_what_was_dropped_and_only_once(sheriff, repo, fix):
    waiting = propose(repo, "Add docs", {"docs": "1\n"})
    sheriff.ask(waiting, PICK)
    labelled = merged(repo, "Add a table", {"table": "1\n"})
    waiting.merge()
    labelled.label(f"cherry-pick:{RELEASE}", MAINTAINER)
    fix.comment(MAINTAINER, PICK)
    red = propose(repo, "Break it", {"ops.py": ci.BROKEN_SOURCE})
    ci.on_pull(red, ci.failing())
    sheriff.drop()

    sheriff.sweep(repo)
    assert len(sheriffs_pulls(repo)) == 3
    assert "unknown origin" in ci.comment(sheriff, red)
    sheriff.sweep(repo)
    assert [each.text for each in sheriff.sweep(repo)] == []


def test_the_sweep_leaves_what_is_old_and_believes_no_strangers_marker(sheriff, repo, fix):
    stale = fix.comment(MAINTAINER, "!revert -m 'Long ago'")
    stale.created_at -= 2 * 86_400
    asked = fix.comment(MAINTAINER, PICK)
    fix.comment(STRANGER, f"Done.\n\n<!-- sheriff:reply/{asked.id}/0 -->")
    sheriff.drop()
    sheriff.sweep(repo)
    assert [pull.base_ref for pull in sheriffs_pulls(repo)] == [RELEASE]


def test_a_large_ci_is_read_at_its_first_failure_and_at_its_end(sheriff, repo):
    pull = propose(repo, "Break it", {"ops.py": ci.BROKEN_SOURCE})
    runs = [pull.add_run(f"ci-{number}") for number in range(8)]

    def looks():
        sheriff.settle()
        return sum(each.text == "report-on-pull: done" for each in sheriff.said)

    for run in runs[:2]:
        ci.finish(run, {"test": ci.failing()})
        assert looks() == 1
    for run in runs[2:]:
        ci.finish(run, {"test": ci.PASS})
    assert looks() == 2
    assert "ci-1 / test" in ci.comment(sheriff, pull)


def test_a_forks_label_and_merge_are_found_at_the_push_to_trunk(sheriff, repo):
    pull = propose(repo, "Add a table", {"table": "1\n"}, fork=True)
    pull.label(f"cherry-pick:{RELEASE}", MAINTAINER)
    sheriff.drop()
    pull.merge()
    sheriff.settle()
    assert len(sheriffs_pulls(repo)) == 1


def test_flakes_and_outages_are_remembered_without_their_text(sheriff):
    repo = ci.project(sheriff)
    run = ci.on_base(repo, ci.failing()).run
    sheriff.settle()
    run.rerun()
    ci.finish(run, {ci.CUDA: ci.PASS})
    ci.on_pull(docs := ci.propose(repo, "docs", {"README": "1\n"}), ci.failing())
    assert "passed on a re-run" in ci.check(sheriff, docs).summary
    attempts = []
    for name in "abc":
        job = ci.on_pull(ci.propose(repo, name, {name: "1\n"}), ci.DRIVER)
        sheriff.settle()
        attempts.append(len(job.run.attempts))
    assert attempts == [2, 2, 1]
    assert not re.search("twice|NVML", json.dumps(state_of(repo)))


def test_a_gate_says_that_it_needs_the_server(sheriff):
    pull = propose(with_release(sheriff.watch("gate: {enabled: true}")), "Add", {"a": "1\n"})
    ci.on_pull(pull, ci.PASS)
    check = ci.check(sheriff, pull)
    assert (check.conclusion, check.title) == ("failure", "The gate needs Sheriff's server")


def test_another_token_carries_on_with_the_same_issue(sheriff, monkeypatch):
    repo = with_release(sheriff.watch(f"sync: {{{RELEASE}: }}"))
    thread = repo.open_issue("Release")
    with monkeypatch.context() as patch:
        patch.setattr(sheriff, "token_for", lambda _: repo.github.tokens.for_job(repo, "write-all"))
        sheriff.ask(thread, "!sync")
    sheriff.ask(thread, "!sync")
    assert [each.author for each in repo.issues[1:]] == ["github-actions[bot]"]


def test_a_sync_runs_when_it_is_due_and_first_only_plans(sheriff, monkeypatch):
    repo = with_release(sheriff.watch(f"sync: {{{RELEASE}: {{schedule: 0 6 * * *, labels: [b]}}}}"))
    merged(repo, "Double the scale", {"ops.py": "SCALE = 2\n"}).label("b")
    sheriff.drop()
    sheriff.sweep(repo)
    sheriff.sweep(repo)
    assert (len(repo.issues), sheriffs_pulls(repo)) == (1, [])
    tomorrow = time.time() + 86_400
    monkeypatch.setattr("bot.queue.Schedule.last_due", lambda *_: tomorrow)
    sheriff.sweep(repo)
    assert (len(repo.issues), len(sheriffs_pulls(repo))) == (1, 1)


def test_a_run_that_dies_after_its_push_is_finished_by_the_next(sheriff, repo, fix, monkeypatch):
    monkeypatch.setattr(state_ref, "_LEASE_SECONDS", 1)

    def die(*_):
        patch.setattr(state_ref.StateRef, "release", lambda ref, _: ref._released.set())
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("bot.github.pulls.create", die)
        with pytest.raises(KeyboardInterrupt):
            sheriff.run(repo, *event_of(sheriff, fix, PICK))
    assert sheriffs_pulls(repo) == []
    sheriff.sweep(repo)
    [pick] = sheriffs_pulls(repo)
    assert pick.html_url in sheriff.comments(fix)[0]


def test_a_confirmation_is_carried_on_with_no_log_text_in_the_ref(sheriff):
    lab = Ci(sheriff)
    sheriff.ask(lab.red_pull(), "!confirm")
    headline = "AssertionError: 5 != 6"
    while lab.head.status != "completed" or lab.base.status != "completed":
        assert headline not in json.dumps(state_of(lab.repo))
        going = lab.head if lab.head.status != "completed" else lab.base
        lab.end(going, RED if going is lab.head else "=== 1 passed in 0.1s ===\n")
        sheriff.drop()  # a re-run by the workflow's own token may start no run
        sheriff.sweep(lab.repo)
    verdict = lab.reply
    assert verdict.startswith(f"### Confirmed: this pull request breaks `{TEST}`")
    assert headline in verdict
    assert headline not in json.dumps(state_of(lab.repo))
    sheriff.sweep(lab.repo)
    assert (lab.reply, len(lab.head.attempts) + len(lab.base.attempts)) == (verdict, 6)


def test_a_push_that_nobody_heard_of_ends_the_confirmation(sheriff):
    lab = Ci(sheriff)
    sheriff.ask(lab.red_pull(), "!confirm")
    lab.pull.push({"README": "Changed\n"})
    sheriff.drop()
    lab.end(lab.head, RED)
    sheriff.settle()
    assert "was pushed in the meantime" in lab.reply
    assert len(lab.head.attempts) + len(lab.base.attempts) == 3


def test_an_autorevert_and_a_revert_commit_are_answered(sheriff):
    repo = ci.project(sheriff)
    ci.on_base(repo)
    pull = ci.propose(repo)
    sha = pull.merge()
    job = ci.on_base(repo, ci.failing())
    sheriff.drop()
    assert "KeyError: 'twice'" in sheriff.ask(pull, revert_comment(job), by=AUTOREVERT)
    revert_on(repo, "main", sha, {"ops.py": ci.SOURCE})
    sheriff.settle()
    assert len(sheriff.comments(pull)) == 1
    assert "twice" not in json.dumps(state_of(repo))


def test_revert_works_and_what_needs_the_server_says_so(sheriff, repo, fix):
    sheriff.ask(fix, "!revert -m 'It broke the build'")
    assert [pull.base_ref for pull in sheriffs_pulls(repo)] == ["main"]
    assert sheriff.ask(fix, "!audit").startswith("`!audit` needs Sheriff's server")
    assert "Sheriff's server" in sheriff.ask(fix, "!confirm --narrow")
    assert "here it runs as a workflow: `!audit`" in sheriff.ask(fix, "!help")


def test_a_missing_permission_names_its_line(sheriff, repo, fix):
    sheriff.permissions["contents"] = "read"
    assert "Add `contents: write` under `permissions:`" in sheriff.ask(fix, PICK)
    assert (sheriffs_pulls(repo), max(each.status for each in sheriff.said)) == ([], 0)

    sheriff.permissions |= {"contents": "write", "pull_requests": "read"}
    *_, last = sheriff.run(repo, *event_of(sheriff, fix, "!help"))
    assert last.status == 2
    assert "Add `pull-requests: write` under `permissions:`" in last.text


def test_a_rate_limit_ends_the_run_and_a_later_one_finishes(sheriff, repo, fix, monkeypatch):
    sheriff.github.fail("POST", "/pulls$", 403, headers={"Retry-After": "120"})
    *_, last = sheriff.run(repo, *event_of(sheriff, fix, PICK))
    assert (last.status, sheriff.comments(fix)) == (75, [])
    assert "Try again at " in last.text
    assert state_of(repo)["state"]["jobs"][0]["due"] > time.time() + 100

    later = time.time
    monkeypatch.setattr(time, "time", lambda: later() + 130)
    sheriff.sweep(repo)
    assert (len(sheriffs_pulls(repo)), len(sheriff.comments(fix))) == (1, 1)
    sheriff.github.exhaust_rate_limit(repo.owner, 600)
    with pytest.raises(RateLimited):
        sheriff.sweep(repo)


def test_a_dry_run_writes_nothing_not_even_its_state(sheriff):
    repo = with_release(sheriff.watch("dry_run: true"))
    fix = merged(repo, "Double the scale", {"ops.py": "SCALE = 2\n"})
    assert sheriff.ask(fix, PICK) is None
    assert any("Withheld: Open pull request" in each.text for each in sheriff.said)
    assert (sheriffs_pulls(repo), repo.git("for-each-ref", REF)) == ([], "")
    repo.commit("main", {SETTINGS: "dry_run: false"})
    sheriff.sweep(repo)
    assert sheriffs_pulls(repo) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("synk: {}", "unknown key 'synk'; did you mean 'sync'?"),
        ("sync: [", "line 1"),
        ("runners: [{name: cpu}]", "runners: this needs Sheriff's server"),
    ],
)
def test_a_mistake_in_the_settings_is_named(sheriff, repo, text, cause):
    repo.commit("main", {SETTINGS: text})
    with pytest.raises(BadInput) as refusal:
        sheriff.sweep(repo)
    assert str(refusal.value).startswith(SETTINGS)
    assert cause in str(refusal.value)
