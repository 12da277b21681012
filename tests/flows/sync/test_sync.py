import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bot.flows.backports.sync.run import SyncBranches
from bot.queue import Schedule
from tests.flows.lab import RELEASE, changed_by, merged, propose, revert_on, sheriffs_pulls, writes
from tests.harness import MAINTAINER, STRANGER, variables_for, visible

pytestmark = pytest.mark.slow


def set_up(sheriff, repo, settings=""):
    sheriff.set_policy(repo, f"sync: {{{RELEASE}: {{labels: to-2.7, {settings}}}}}")


def marked(repo, title, *changes):
    pull = merged(repo, title, *changes)
    pull.label("to-2.7")
    return pull


def tick(sheriff, repo):
    """What the schedule enqueues."""
    job = SyncBranches(repo=repo.full_name, branches=(RELEASE,))
    sheriff.service.accept(f"tick-{time.time_ns()}", [job])
    sheriff.settle()


def sync(sheriff, repo):
    """A run that is past the first, and returns the tracking issue's text."""
    if not [issue for issue in repo.issues if issue.author == "sheriff[bot]"]:
        tick(sheriff, repo)
    tick(sheriff, repo)
    return visible(tracking_issue(repo))


def tracking_issue(repo):
    (issue,) = (issue for issue in repo.issues if issue.author == "sheriff[bot]")
    return issue


def upstream_of(sheriff, repo):
    return sheriff.github.create_repository(f"up/{repo.name}", repo.git_dir, installed=False)


def test_the_scheduler_fires_all_four_jobs_after_a_run_that_only_plans(sheriff, repo):
    regretted = repo.commit("main", {"bad": "x\n"}, "Add something bad")
    repo.git("branch", "--force", RELEASE, "main")
    repo.create_branch("release/2.6", "main")
    upstream = upstream_of(sheriff, repo)
    upstream.commit(RELEASE, {"theirs": "x\n"}, "A fix upstream")
    repo.commit("release/2.6", {"ours": "x\n"}, "The fork's own patch")
    revert_on(repo, "main", regretted, {"bad": None})
    marked(repo, "Add a", {"a": "a\n"})
    up = upstream.full_name
    set_up(
        sheriff,
        repo,
        f"schedule: '* * * * * *', upstream: '{up}:{RELEASE}', "
        f"carry: {{from: release/2.6, upstream: '{up}:release/2.6'}}",
    )
    sheriff.settle()
    before = len(sheriff.github.requests)

    timed = SyncBranches.schedules(sheriff.service.config)
    sheriff.worker.keep([Schedule(cron, job.ticket("schedule")) for cron, job in timed])
    try:
        deadline = time.monotonic() + 120
        while not sheriffs_pulls(repo) and time.monotonic() < deadline:
            time.sleep(0.1)
    finally:
        sheriff.worker.keep([])
    sheriff.settle()

    changes = [changed_by(repo, pull) for pull in sheriffs_pulls(repo)]
    assert changes == [["bad"], ["theirs"], ["ours"], ["a"]]
    plan = tracking_issue(repo).history[0]
    assert plan.startswith("**This is only the plan for `release/2.7`.**")
    assert plan.count(": next to open") == 4
    posts = [r.path for r in sheriff.github.requests[before:] if r.method == "POST"]
    assert next(path for path in posts if "/repos/" in path).endswith("/issues")


def test_a_backlog_goes_in_trunks_order_a_few_at_a_time(sheriff, repo):
    set_up(sheriff, repo, "milestones: '2.7.1', max_open_prs: 2")
    a, b, c = (propose(repo, f"Add {name}", {name: "x\n"}) for name in "abc")
    merged(repo, "Not marked", {"d": "x\n"})
    c.land(), a.merge("rebase"), b.merge("merge")
    c.label("to-2.7"), a.set_milestone("2.7.1"), b.label("to-2.7")

    assert sync(sheriff, repo) == (
        "Sheriff keeps `release/2.7` in sync, with at most 2 pull requests open at a time. "
        "`!sync` runs it now.\n\n"
        f"### In review (2)\n- [Add c]({c.html_url}), in #6\n- [Add a]({a.html_url}), in #7\n\n"
        f"### Waiting (1)\n- [Add b]({b.html_url})"
    )
    before = writes(sheriff)
    sync(sheriff, repo)
    assert writes(sheriff) == before

    repo.pull(6).merge(), repo.pull(7).close()
    assert sync(sheriff, repo).endswith(
        f"### In review (1)\n- [Add b]({b.html_url}), in #8\n\n"
        f"### Left alone (1)\n- [Add a]({a.html_url}), in #7: someone closed it; reopen it to go on\n\n"
        f"### Picked (1)\n- [Add c]({c.html_url}), in #6"
    )
    assert len(sheriffs_pulls(repo)) == 3


def test_one_conflict_does_not_stop_the_rest_and_a_dependent_change_waits_its_turn(sheriff, repo):
    set_up(sheriff, repo)
    repo.commit(RELEASE, {"README": "only for the release\n"}, "Diverge")
    clash = marked(repo, "Reword", {"README": "reworded\n"})
    first = marked(repo, "Double", {"ops.py": "SCALE = 2\n"})
    second = marked(repo, "Triple", {"ops.py": "SCALE = 3\n"})
    assert sync(sheriff, repo).endswith(
        f"### Conflicted (1)\n- [Reword]({clash.html_url}), in #5: conflicts in `README`\n\n"
        f"### In review (1)\n- [Double]({first.html_url}), in #6\n\n"
        f"### Waiting (1)\n- [Triple]({second.html_url}): needs {first.html_url} first"
    )
    repo.pull(6).merge()
    sync(sheriff, repo)
    assert (repo.pull(7).title[-6:], repo.pull(7).draft) == ("Triple", False)


def test_what_trunk_reverts_is_taken_out_again_or_warned_about(sheriff, repo):
    set_up(sheriff, repo)
    a, b = marked(repo, "Add a", {"a": "x\n"}), marked(repo, "Add b", {"b": "x\n"})
    sync(sheriff, repo)
    repo.pull(4).merge()
    revert_on(repo, "main", a.landed_sha, {"a": None})
    revert = revert_on(repo, "main", b.landed_sha, {"b": None})

    assert f"[reverted on trunk]({repo.html_url}/commit/{revert})" in sync(sheriff, repo)
    assert sheriff.comments(repo.pull(5))[0].startswith("**Do not merge this:**")
    undo = repo.pull(6)
    assert undo.title == '[AUTOGENERATED] [release/2.7] Revert "Add a (#4)"'
    assert changed_by(repo, undo) == ["a"]
    undo.merge()
    revert_on(repo, "main", revert, {"b": "x\n"})
    assert "### Reverted (1)" in sync(sheriff, repo)
    assert sheriff.comments(repo.pull(5)) == [
        "The original was reverted, but has landed again. This pull request holds what landed."
    ]
    assert len(sheriffs_pulls(repo)) == 3


def test_a_change_that_lands_again_is_picked_again(sheriff, repo):
    set_up(sheriff, repo)
    pr = propose(repo, "Add a", {"a": "first\n"})
    pr.land(), pr.label("to-2.7")
    sheriff.ask(pr, "!sync")

    def land_again(content):
        revert_on(repo, "main", pr.landed_sha, {"a": None})
        pr.reopen(), pr.push({"a": content}), pr.land()
        pr.closed_at += len(content)  # GitHub's times are in whole seconds

    land_again("second\n")
    sheriff.ask(pr, "!sync")
    (backport,) = sheriffs_pulls(repo)
    assert repo.git("show", f"{backport.head_sha}:a") == "second"
    assert sheriff.comments(backport)[0].endswith("This pull request holds what landed.")

    backport.merge()
    land_again("the third time\n")
    assert sheriff.ask(pr, "!sync").startswith("Synced `release/2.7`: 1 conflicted, 1 doubtful.")
    _, again = sheriffs_pulls(repo)
    assert "the third time" in repo.git("show", f"{again.head_sha}:a")


@pytest.mark.parametrize(
    ("content", "warning"),
    [("new\n", "**Do not merge this:**"), ("newer\n", "**Look again before you merge this:**")],
)
def test_an_open_revert_says_when_trunk_has_the_change_again(sheriff, repo, content, warning):
    change = repo.commit("main", {"x": "new\n"}, "Add x")
    repo.git("branch", "--force", RELEASE, "main")
    revert_on(repo, "main", change, {"x": None})
    set_up(sheriff, repo)
    sheriff.ask(issue := repo.open_issue("Release"), "!sync")
    repo.commit("main", {"x": content}, "Reland: Add x")
    sheriff.ask(issue, "!sync")
    (revert,) = sheriffs_pulls(repo)
    assert sheriff.comments(revert)[0].startswith(warning)


def test_a_persons_open_revert_is_not_doubled(sheriff, repo):
    change = repo.commit("main", {"x": "new\n"}, "Add x")
    repo.git("branch", "--force", RELEASE, "main")
    repo.commit("main", {"x": None}, f"Unbreak Windows\n\nThis reverts commit {change}.")
    repo.create_branch("by-hand", RELEASE)
    repo.commit("by-hand", {"x": None})
    repo.open_pull('[2.7] Revert "Add x"', "by-hand", base=RELEASE)
    set_up(sheriff, repo)
    assert sheriff.ask(repo.open_issue("Release"), "!sync").startswith(
        "Synced `release/2.7`: 1 open."
    )
    assert sheriffs_pulls(repo) == []


def test_no_change_gets_a_second_pull_request(sheriff, repo):
    repo.commit("main", {"x": "x\n", "y": "y\n"}, "Start again")
    bad = [repo.commit("main", {name: "bad\n"}, f"Break {name}") for name in "xy"]
    repo.git("branch", "--force", RELEASE, "main")
    undo_x, undo_y = (
        merged(
            repo, f'Revert "Break {name}"', {name: f"{name}\n"}, body=f"This reverts commit {sha}."
        )
        for name, sha in zip("xy", bad, strict=True)
    )
    by_hand, moved = marked(repo, "Add a", {"a": "x\n"}), marked(repo, "Add b", {"b": "x\n"})
    propose(repo, "For 2.7", {"a": "x\n"}, base=RELEASE, body=f"Backport of #{by_hand.number}")
    undo_x.label("to-2.7")
    for pr in (undo_y, moved, merged(repo, "Add c", {"c": "x\n"})):
        sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}")
    repo.create_branch("hotfix", RELEASE)
    sheriffs_pulls(repo)[1].retarget("hotfix")

    set_up(sheriff, repo)
    sheriff.ask(moved, "!sync")
    changes = [changed_by(repo, pull) for pull in sheriffs_pulls(repo)]
    assert changes == [["y"], ["b"], ["c"], ["x"]]
    text = visible(tracking_issue(repo))
    assert "### In review (4)" in text
    assert "/pull/9): not part of this sync, but it takes a place" in text
    assert text.endswith("in #8: someone moved it to another branch")


def test_mistakes_are_shown_and_stop_nothing_else_until_they_are_many(sheriff, repo, monkeypatch):
    monkeypatch.setattr("bot.flows.backports.sync.round._MOST_FAILURES", 2)
    set_up(sheriff, repo, "upstream: 'up/nowhere:main'")
    merged(repo, "Add a", {"a": "x\n"}).label("to-2.7", by=STRANGER)
    for name in "bcde":
        marked(repo, f"Add {name}", {name: "x\n"})
    repo.protect("autogenerated/release/*-[245]")
    text = sync(sheriff, repo)
    assert "### Failed (3)\n- Sheriff can't see `up/nowhere`." in text
    assert "/pull/1): marked by someone without write access" in text
    assert "/pull/5): not tried, after the failures above" in text
    assert [changed_by(repo, pull) for pull in sheriffs_pulls(repo)] == [["c"]]


def test_a_run_that_fails_says_so_and_does_not_count_as_the_plan(sheriff, repo):
    set_up(sheriff, repo)
    marked(repo, "Add a", {"a": "x\n"})
    start = repo.branches[RELEASE]
    repo.delete_branch(RELEASE)
    tick(sheriff, repo)
    assert "has no branch `release/2.7`" in tracking_issue(repo).body
    repo.create_branch(RELEASE, start)
    tick(sheriff, repo)
    assert tracking_issue(repo).body.startswith("**This is only the plan")

    job = SyncBranches(repo=repo.full_name, branches=(RELEASE,))
    job.give_up(sheriff.context(repo), "GitHub is down.")
    assert "### Failed (1)\n- GitHub is down.\n\n### Waiting (1)" in tracking_issue(repo).body


def test_a_frozen_branch_gets_nothing_unless_it_is_forced(sheriff, repo):
    set_up(sheriff, repo, "frozen: true")
    pr = marked(repo, "Add a", {"a": "x\n"})
    assert sync(sheriff, repo).startswith("`release/2.7` is frozen")
    assert "The branch is frozen" in sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}")
    assert sheriffs_pulls(repo) == []
    assert sheriff.ask(pr, f"!cherry-pick --onto {RELEASE} --force").startswith("Created")


def test_upstream_is_merged_through_one_pull_request(sheriff, repo):
    upstream = upstream_of(sheriff, repo)
    set_up(sheriff, repo, f"upstream: '{upstream.full_name}:main'")
    repo.commit(RELEASE, {"ops.py": "SCALE = 0\n"}, "The fork's own")
    upstream.commit("main", {"a": "x\n"}, "Add a")
    sync(sheriff, repo)
    (pull,) = sheriffs_pulls(repo)
    assert "> Merge this with a merge commit." in pull.body
    before = writes(sheriff)
    sync(sheriff, repo)
    assert writes(sheriff) == before

    upstream.commit("main", {"ops.py": "SCALE = 2\n"}, "Double")
    assert "in #2: conflicts in `ops.py`" in sync(sheriff, repo)
    assert "Conflicts in:\n- `ops.py`" in pull.body
    assert f"git push origin {pull.head_ref}" in pull.body

    theirs = pull.push({"ops.py": "SCALE = 2\n"}, author=MAINTAINER)
    upstream.commit("main", {"b": "x\n"}, "Add b")
    sync(sheriff, repo)
    assert (sheriffs_pulls(repo), pull.head_sha) == ([pull], theirs)

    pull.merge("merge")
    sync(sheriff, repo)
    assert changed_by(repo, repo.pull(3)) == ["b"]
    repo.pull(3).merge("squash")
    assert "it was squashed" in sync(sheriff, repo)
    assert len(sheriffs_pulls(repo)) == 2


def test_a_forks_patches_are_carried_in_one_ordered_pull_request(sheriff, repo):
    repo.create_branch("release/2.6", "main")
    upstream = upstream_of(sheriff, repo)
    for files, subject in (({"b": "b\n"}, "Add b"), ({"ops.py": "SCALE = 2\n"}, "Double")):
        upstream.commit("main", files, subject)
    repo.git("fetch", "--force", str(upstream.git_dir), f"main:{RELEASE}")
    patches = [
        repo.commit("release/2.6", files, subject)[:12]
        for files, subject in (
            ({"a": "a\n"}, "Add a"),
            ({"b": "b\n"}, "Add b"),
            ({"ops.py": "SCALE = 9\n"}, "Tune | for us"),
            ({"hack": "x\n"}, "A hack"),
            ({"a": "more\n"}, "Extend a"),
        )
    ]
    followed = f"{upstream.full_name}:release/2.6"
    set_up(
        sheriff, repo, f"carry: {{from: release/2.6, upstream: '{followed}', skip: '{patches[3]}'}}"
    )
    assert "conflicts in `ops.py`; carry it by hand" in sync(sheriff, repo)

    (pull,) = sheriffs_pulls(repo)
    assert repo.git("log", "--format=%s", f"{RELEASE}..{pull.head_ref}") == "Extend a\nAdd a"
    assert pull.body.endswith(
        f"| {patches[0]} | Add a | carried |\n"
        f"| {patches[1]} | Add b | upstreamed |\n"
        f"| {patches[2]} | Tune \\| for us | conflicted `ops.py` |\n"
        f"| {patches[3]} | A hack | skipped |\n"
        f"| {patches[4]} | Extend a | carried |"
    )
    pull.merge("rebase")
    sync(sheriff, repo)
    assert sheriffs_pulls(repo) == [pull]


def test_a_comment_syncs_now(sheriff, repo):
    pr = marked(repo, "Add a", {"a": "x\n"})
    assert sheriff.ask(pr, "!sync") == (
        "No branch is set up for sync. List it under `sync` in Sheriff's settings."
    )
    set_up(sheriff, repo)
    assert sheriff.ask(pr, "!sync release/2.8") == (
        "`release/2.8` is not set up for sync. Did you mean `release/2.7`?"
    )
    sheriff.github.fail("POST", f"{repo.full_name}/issues$", 502, 1, after_write=True)
    assert sheriff.ask(pr, "!sync") == f"Synced `release/2.7`: 1 open. See {repo.html_url}/issues/3"
    assert (len(repo.issues), len(sheriffs_pulls(repo))) == (1, 1)


@pytest.mark.parametrize(("options", "state"), [(["--dry-run"], "waiting"), ([], "open")])
def test_the_command_line_syncs_or_only_plans(sheriff, repo, tmp_path, options, state):
    marked(repo, "Add a", {"a": "x\n"})
    (tmp_path / "config.yaml").write_text(
        f"repositories: {{{repo.full_name}: {{sync: {{{RELEASE}: {{labels: to-2.7}}}}}}}}"
    )
    sheriff.settle()
    before = writes(sheriff)
    done = subprocess.run(
        [sys.executable, "-m", "handlers.cli", "sync", "--json", *options],
        env=os.environ | variables_for(sheriff.github, tmp_path),
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    (result,) = json.loads(done.stdout)["results"]
    assert [(row["subject"], row["state"]) for row in result["rows"]] == [("Add a", state)]
    assert (writes(sheriff) == before) == bool(options)


def test_drafts_have_places_of_their_own_and_a_merge_frees_one_at_once(sheriff, repo):
    set_up(sheriff, repo, "max_open_prs: 1")
    repo.commit(RELEASE, {"a": "release\n", "b": "release\n"}, "Diverge")
    for name in "abcd":
        marked(repo, f"Add {name}", {name: f"{name}\n"})

    def opened():
        sheriff.settle()
        return [
            (each.title[-1], each.draft) for each in sheriffs_pulls(repo) if each.state == "open"
        ]

    assert "conflicts in `b`; its draft waits for a place" in sync(sheriff, repo)
    assert opened() == [("a", True), ("c", False)]
    sheriffs_pulls(repo)[1].merge()
    assert opened() == [("a", True), ("d", False)]


def test_a_doubtful_revert_is_listed_and_opens_nothing(sheriff, repo):
    set_up(sheriff, repo)
    change = repo.commit("main", {"ops.py": "SCALE = 2\n"}, "Double")
    repo.git("branch", "--force", RELEASE, change)
    revert = revert_on(repo, "main", change, {"ops.py": "SCALE = 1\n"})
    repo.commit(RELEASE, {"ops.py": "SCALE = 2.0\n"}, "Make it a float")
    assert sync(sheriff, repo).endswith(
        f"- [Double]({repo.html_url}/commit/{change}) "
        f"([trunk's revert]({repo.html_url}/commit/{revert})): this branch has changed its lines since"
    )
    assert sheriffs_pulls(repo) == []


@pytest.mark.parametrize(
    ("name", "shallow", "says"),
    [
        ("v1.0.1", False, "### In review (1)"),
        ("v9", False, "has no branch or tag `v9`"),
        ("main", True, "is shallow, so Sheriff can't see its history"),
    ],
)
def test_an_upstream_may_be_a_tag_but_not_shallow(sheriff, repo, name, shallow, says):
    upstream = upstream_of(sheriff, repo)
    upstream.commit("main", {"a": "1\n"}, "Add a")
    upstream.git("tag", "v1.0.1", tip := upstream.commit("main", {"a": "2\n"}, "Fix a"))
    if shallow:
        Path(upstream.git_dir, "shallow").write_text(f"{tip}\n")
    set_up(sheriff, repo, f"upstream: '{upstream.full_name}:{name}'")
    assert says in sync(sheriff, repo)
    assert len(sheriffs_pulls(repo)) == (name == "v1.0.1")
