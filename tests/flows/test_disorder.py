"""Jobs under different keys at the same moment, and events in the wrong order."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from pathlib import Path

import pytest

import bot
from bot.errors import TryLater
from bot.evidence import gather, misses
from bot.jobs import writes
from bot.store import job_runs, pauses
from tests.flows.diagnosis.ci import failing, on_base, on_pull
from tests.flows.lab import RELEASE, merged, propose, sheriffs_pulls
from tests.harness import MAINTAINER, STRANGER

pytestmark = pytest.mark.slow

PICK = f"!cherry-pick --onto {RELEASE}"
LABEL = f"cherry-pick:{RELEASE}"


def side_by_side(sheriff, repo, method, path):
    """Hold such a request for a moment, so that a second one, if it is on its way, catches up."""
    meeting = threading.Barrier(2, timeout=1)

    def wait():
        with suppress(threading.BrokenBarrierError):
            meeting.wait()
        meeting.abort()

    sheriff.github.fail(method, f"{repo.full_name}{path}", 500, when=wait)


@contextmanager
def delivered_backwards(sheriff):
    sheriff.settle()
    drop, first = sheriff.github.drop_webhooks(), len(sheriff.github.deliveries)
    yield
    drop.cancel()
    for delivery in reversed(sheriff.github.deliveries[first:]):
        sheriff.github.redeliver(delivery)
        sheriff.settle()


def test_flows_write_comments_and_checks_only_under_a_lock():
    source = Path(bot.__file__).parent.rglob("*.py")
    direct = [
        file.name for file in source if re.search(r"(comments|checks)\.put", file.read_text())
    ]
    assert direct == ["writes.py"]


def test_two_writers_make_one_comment_and_one_check(sheriff, repo):
    issue, sha = repo.open_issue("Busy"), repo.branches["main"]
    side_by_side(sheriff, repo, "POST", "/issues/1/comments")
    side_by_side(sheriff, repo, "POST", "/check-runs")

    def write(context):
        writes.comment(context, issue.number, "greeting", "Hello")
        writes.check(context, sha, "Greeting", "success", "Hello", "")

    with ThreadPoolExecutor() as threads:
        list(threads.map(write, [sheriff.context(repo), sheriff.context(repo)]))
    assert (len(issue.comments), len(repo.check_runs)) == (1, 1)


@pytest.mark.parametrize("rival", ["!sync", "!cherry-pick URL --onto release/2.7"])
def test_a_pick_that_two_threads_want_is_pushed_once(sheriff, repo, rival):
    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{labels: wanted}}}}")
    pr, issue = merged(repo, "Add a", {"a": "a\n"}), repo.open_issue("Release")
    pr.label("wanted")
    side_by_side(sheriff, repo, "POST", ".git/git-receive-pack")
    issue.comment(MAINTAINER, rival.replace("URL", pr.html_url))
    sheriff.ask(pr, PICK)
    pushes = f"/{repo.full_name}.git/git-receive-pack"
    assert [each.path for each in sheriff.github.git_requests].count(pushes) == 1
    assert len(sheriffs_pulls(repo)) == pr.body.count("Cherry-picked to") == 1


@pytest.fixture
def revert(sheriff, repo):
    """On trunk, of a commit that the synced branch holds."""
    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{}}}}")
    bad = repo.commit("main", {"ops.py": "SCALE = 2\n"}, "Double the scale")
    repo.create_branch(RELEASE, bad)
    revert = propose(repo, 'Revert "Double the scale"', {"ops.py": "SCALE = 1\n"})
    revert.merge(message=f"{revert.title} (#1)\n\nThis reverts commit {bad}.")
    return revert


def test_a_sync_and_a_pick_of_trunks_revert_make_one_pull_request(sheriff, repo, revert):
    side_by_side(sheriff, repo, "POST", ".git/git-receive-pack")
    repo.open_issue("Release").comment(MAINTAINER, "!sync")
    sheriff.ask(revert, PICK)
    assert len(sheriffs_pulls(repo)) == 1


@pytest.mark.parametrize("lines", [("!sync", PICK), (PICK, "!sync")])
def test_they_do_so_even_if_the_first_was_cut_short(sheriff, repo, revert, lines):
    later = {"Retry-After": "600"}
    path = f"{repo.full_name}/pulls$"
    sheriff.github.fail("POST", path, 429, after_write=True, headers=later)
    revert.comment(MAINTAINER, lines[0])

    def is_put_off():  # itself, and not another job that heard of the limit
        waiting = job_runs.recent(sheriff.service.database, [repo.full_name], ["waiting"])
        return any(run.name in ("sync", "answer-command") for run in waiting)

    sheriff.work_until(is_put_off)
    sheriff.drop_delayed()
    sheriff.ask(revert, lines[1])
    assert len(sheriffs_pulls(repo)) == 1


def test_a_label_and_a_sync_at_once_take_no_more_places_than_there_are(sheriff, repo):
    settings = "schedule: '0 6 * * *', labels: wanted, max_open_prs: 1"
    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{{settings}}}}}")
    first, second = (merged(repo, f"Add {name}", {name: "x\n"}) for name in "ab")
    side_by_side(sheriff, repo, "POST", ".git/git-receive-pack")
    first.label("wanted")
    first.comment(MAINTAINER, "!sync")
    second.label(LABEL)
    sheriff.settle()
    assert len(sheriffs_pulls(repo)) == 1


def test_picks_from_two_threads_both_leave_their_note(sheriff, repo):
    repo.create_branch("release/2.8", RELEASE)
    pr, issue = merged(repo, "Add a", {"a": "a\n"}), repo.open_issue("Release")
    side_by_side(sheriff, repo, "PATCH", "/pulls/1")
    issue.comment(MAINTAINER, f"!cherry-pick {pr.html_url} --onto release/2.8")
    sheriff.ask(pr, PICK)
    assert sorted(re.findall(r"Cherry-picked to (\S+)", pr.body)) == [RELEASE, "release/2.8"]


@pytest.mark.parametrize(
    ("first", "last", "state"), [("!pause", "!resume", "on duty"), ("!resume", "!pause", "paused")]
)
def test_the_last_of_pause_and_resume_to_be_posted_stands(sheriff, repo, first, last, state):
    one, other = repo.open_issue("One"), repo.open_issue("Other")
    with delivered_backwards(sheriff):
        one.comment(MAINTAINER, first)
        other.comment(MAINTAINER, last)
    assert sheriff.comments(one) == [
        f"A later `{last}`, in #2, has the last word: Sheriff is {state} in this repository."
    ]
    assert bool(pauses.get(sheriff.service.database, repo.full_name)) == (state == "paused")


@pytest.mark.parametrize(
    ("first", "last", "reply"),
    [(STRANGER, MAINTAINER, "Once this lands"), (MAINTAINER, STRANGER, "The label `cherry-pick:")],
)
def test_whoever_last_added_a_label_is_the_one_who_asks(sheriff, repo, first, last, reply):
    pr = propose(repo, "Add a", {"a": "a\n"})
    with delivered_backwards(sheriff):
        pr.label(LABEL, first), pr.unlabel(LABEL), pr.label(LABEL, last)
    (said,) = sheriff.comments(pr)
    assert said.startswith(reply)


def test_a_strangers_label_does_not_revive_a_withdrawn_request(sheriff, repo):
    pr = propose(repo, "Add a", {"a": "a\n"})
    pr.label(LABEL)
    with delivered_backwards(sheriff):
        pr.unlabel(LABEL), pr.label(LABEL, STRANGER)
    pr.merge()
    sheriff.settle()
    assert sheriffs_pulls(repo) == []


def test_a_diagnose_that_overtakes_another_leaves_each_with_an_answer(sheriff, repo):
    pr = propose(repo, "Add a", {"a": "a\n"})
    sheriff.github.fail("POST", f"{repo.full_name}/issues/1/comments", 502)
    pr.comment(MAINTAINER, "!diagnose")
    pr.comment(MAINTAINER, "!diagnose")
    sheriff.settle()
    diagnosis, pointer = sheriff.comments(pr)
    assert diagnosis.startswith("### Waiting for CI")
    assert pointer.endswith(" is up to date.")


def test_each_hiccup_in_a_diagnosis_is_made_good_even_during_a_pause(sheriff, repo, monkeypatch):
    def hiccup(*arguments, look_up=gather.baselines):
        if next(fails):
            raise TryLater("GitHub answered 502.")
        return look_up(*arguments)

    on_base(repo)
    pr = propose(repo, "Add a", {"a": "a\n"})
    sheriff.ask(pr, "!pause")
    on_pull(pr, failing())
    monkeypatch.setattr(gather, "baselines", hiccup)
    monkeypatch.setattr(misses, "_TRIES", 2)
    for _ in range(2):
        fails = chain([True], repeat(False))
        assert "1 new failure" in sheriff.ask(pr, "!diagnose").partition("\n")[0]
