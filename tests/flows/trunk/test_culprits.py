"""From a red test to its culprit's pull request. tests/flows/test_story.py has a real runner."""

import pytest

from tests.flows.confirmation.lab import BAD, GOOD, LOG, PROJECT, TEST, local
from tests.flows.lab import changed_by, propose, writes
from tests.flows.trunk.lab import OTHER_LOG, Trunk

pytestmark = pytest.mark.slow

REVERT = "action: revert"


def test_the_culprit_is_reverted_once_though_runs_end_out_of_order_and_answers_get_lost(sheriff):
    trunk = Trunk(sheriff, f"{REVERT}, culprits_per_day: 1")
    trunk.green(trunk.start)
    before, pull, after = trunk.commit(), trunk.land(method="rebase"), trunk.commit()
    slow = trunk.repo.add_run(pull.landed_sha)
    trunk.red(after)
    trunk.green(before)  # the newest run, but no recovery
    trunk.red(pull.landed_sha, run=slow)
    lost = [
        sheriff.github.fail("POST", end, 502, after_write=True) for end in ("/pulls$", "/comments$")
    ]
    trunk.run_experiments()
    [revert], [comment] = trunk.reverts, trunk.told(pull)
    assert ([each.hits for each in lost], trunk.issues) == ([1, 1], [])
    assert comment.startswith(
        f"### This pull request breaks `{TEST}` on `main`\n"
        f"It landed as [{pull.landed_sha[:7]}]. Sheriff has opened #{revert.number} to revert it. "
        "Merge that, unless a fix can land sooner.\n\n"
        "Bisected 3 commits on Pretend GPU. 2/2 runs fail at the culprit, and 4/4 pass at its parent."
    )
    assert "Look at [scale.py:2]: this changes `double`" in comment
    assert "**Next:**" not in comment + revert.body
    assert changed_by(trunk.repo, revert) == ["scale.py"]
    assert "2/2 runs fail" in revert.body

    fix = trunk.commit("Fix double", {"scale.py": "def double(x):\n    return x + x\n"})
    trunk.green(fix)
    assert trunk.told(revert) == [
        f"`{TEST}` no longer fails at [{fix[:7]}], without this revert. "
        "Close it, unless you want it for another reason."
    ]

    second = trunk.broken()
    trunk.run_experiments()
    assert "Sheriff has reached its cap of 1 culprit a day" in trunk.issue
    assert trunk.told(second) == []


def test_by_default_it_comments_once_and_a_revert_on_request_carries_the_proof(sheriff):
    trunk = Trunk(sheriff)
    shards = {"test (1/2)": LOG, "test (2/2)": OTHER_LOG, "test-py3.13": LOG}
    pull = trunk.land()
    trunk.ci(pull.landed_sha, shards)
    assert len(trunk.experiments) == 2  # one for each cause
    trunk.run_experiments()
    [comment] = trunk.told(pull)
    assert 'Please land a fix, or ask for a revert with `!revert -m "REASON"`.' in comment
    before = writes(sheriff)
    trunk.ci(trunk.commit(), shards)
    assert writes(sheriff) == before
    assert (trunk.experiments, trunk.issues, trunk.reverts) == ([], [], [])
    sheriff.ask(pull, "!revert -m proven")
    proof = f"4/4 runs fail at `{pull.landed_sha[:7]}`, 4/4 pass at its parent"
    assert proof in trunk.reverts[0].body


def test_each_landing_by_a_merge_bot_is_a_culprit_unless_it_is_already_reverted(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = propose(trunk.repo, "Speed up double", BAD)
    trunk.red(pull.land())
    trunk.run_experiments()
    trunk.green(trunk.reverts[0].merge())
    assert trunk.told(trunk.reverts[0]) == []

    pull.reopen()
    trunk.red(pull.land())
    trunk.undo(pull)  # CI never reports on this commit
    trunk.run_experiments()
    assert (len(trunk.told(pull)), len(trunk.reverts), trunk.issues) == (1, 1, [])

    pull.reopen()
    trunk.red(pull.land())
    trunk.run_experiments()
    assert (len(trunk.told(pull)), len(trunk.reverts), trunk.issues) == (2, 2, [])


def test_a_culprit_that_is_spared_reaches_a_person_as_does_a_failure_that_outlives_it(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    pull.label("Autorevert: Disable")  # while the experiment runs
    trunk.run_experiments()
    assert trunk.issue.startswith(f"### `{pull.landed_sha[:7]}` breaks `{TEST}`\n")
    assert "has the label `autorevert: disable`" in trunk.issue
    assert (trunk.told(pull), trunk.reverts) == ([], [])
    revert = trunk.undo(pull)
    trunk.red(revert)
    assert f"It still fails after an earlier culprit was reverted in [{revert[:7]}]." in trunk.issue


def test_a_culprit_that_is_itself_a_revert_is_spared(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken(title='Revert "Fix double"')
    trunk.run_experiments()
    assert "That commit is itself a revert" in trunk.issue
    assert (trunk.told(pull), trunk.reverts) == ([], [])


def test_a_pull_request_into_another_branch_is_not_reverted_there_for_trunks_sake(sheriff):
    trunk = Trunk(sheriff, REVERT)
    trunk.repo.create_branch("next")
    trunk.repo.commit("topic", BAD, "Speed up double")
    landed = trunk.repo.open_pull("Speed up double", "topic", base="next").merge()
    trunk.repo.git("update-ref", "refs/heads/main", landed)
    trunk.red(landed)
    trunk.run_experiments()
    assert "Sheriff found no pull request for that commit." in trunk.issue
    assert trunk.reverts == []


def test_a_direct_push_has_no_pull_request_to_tell(sheriff):
    trunk = Trunk(sheriff, REVERT)
    trunk.red(trunk.commit("Speed up double (#77)", BAD))
    trunk.run_experiments()
    assert "Sheriff found no pull request for that commit." in trunk.issue


def test_a_recovery_at_the_last_moment_spares_the_culprit(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    run = trunk.repo.add_run(trunk.commit("Fix double", GOOD))

    def pass_now():
        run.add_job("test", "success")
        return False

    hook = sheriff.github.fail("GET", f"/pulls/{pull.number}$", 500, when=pass_now)
    trunk.run_experiments()
    hook.cancel()
    assert run.jobs
    assert (trunk.told(pull), trunk.reverts, trunk.issues) == ([], [], [])


def test_a_revert_that_conflicts_is_explained_and_reaches_the_on_call(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    trunk.commit("Reword double", {"scale.py": "def double(x):\n    return x + 2\n"})
    trunk.run_experiments()
    [comment] = trunk.told(pull)
    assert "The revert conflicts with later changes.\n\nConflicts in:\n- `scale.py`\n" in comment
    assert "The revert conflicts with later changes. Land a fix" in trunk.issue
    assert trunk.reverts == []


def test_a_pull_request_that_only_renames_the_failing_test_is_not_reverted(sheriff):
    trunk = Trunk(sheriff, REVERT, local())
    trunk.green(trunk.start)
    culprit = trunk.land()
    moved = {"test_scale.py": None, "test_double.py": PROJECT["test_scale.py"]}
    renamed = trunk.land("Rename the file", moved)
    trunk.red(renamed.landed_sha, LOG.replace("test_scale.py", "test_double.py"))
    [revert] = trunk.reverts
    assert culprit.title in revert.title
    assert trunk.told(renamed) == []


def test_a_squash_that_lists_a_revert_among_its_commits_is_reverted_like_any_other(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = propose(trunk.repo, "Speed up double", BAD)
    debug = pull.push({"debug.txt": "1\n"}, "Add debug output")
    pull.push({"debug.txt": None}, f'Revert "Add debug output"\n\nThis reverts commit {debug}.')
    pull.merge()
    trunk.red(pull.landed_sha)
    trunk.run_experiments()
    assert len(trunk.reverts) == 1


def test_a_release_branch_is_watched_apart_from_trunk_and_its_culprit_reaches_the_on_call(sheriff):
    trunk = Trunk(sheriff)
    sheriff.set_policy(
        trunk.repo, "{trunk: {on_call: ada}, sync: {rel: {}}, diagnosis: {update_seconds: 0}}"
    )
    trunk.repo.create_branch("rel", "main")
    trunk.green(trunk.start, branch="rel")
    pull = propose(trunk.repo, "Speed up double", BAD, base="rel")
    trunk.red(pull.merge(), branch="rel")
    trunk.green(trunk.commit())  # trunk's pass is no recovery
    trunk.run_experiments()
    assert trunk.told(pull)[0].startswith(f"### This pull request breaks `{TEST}` on `rel`")
    [issue] = trunk.issues
    assert issue.title.startswith("`rel` is red")
    assert "On call: @ada" in issue.body

    trunk.green(trunk.repo.commit("rel", GOOD, "Fix double"), branch="rel")
    assert issue.state == "closed"
