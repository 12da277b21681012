"""From a red test to its culprit's pull request."""

import pytest

from tests.flows.confirmation.lab import BAD, GOOD, LOG, TEST, local
from tests.flows.lab import changed_by, propose, writes
from tests.flows.trunk.lab import OTHER_LOG, Trunk

REVERT = "action: revert"


def test_a_red_test_is_bisected_on_a_runner_and_its_pull_request_is_reverted(sheriff):
    trunk = Trunk(sheriff, REVERT, local())
    trunk.green(trunk.start)
    pull, bystander = trunk.land(), trunk.land("Add a note", {"note": ""})
    trunk.red(bystander.landed_sha)
    [revert] = trunk.reverts
    [comment] = trunk.told(pull)
    assert comment.startswith(
        f"### This pull request breaks `{TEST}` on `main`\n"
        f"It landed as [{pull.landed_sha[:7]}]. Sheriff has opened #{revert.number} to revert it. "
        "Merge that, unless a fix can land sooner.\n\n"
        f"Tested on a CPU: 4/4 runs fail at `{bystander.landed_sha[:7]}`, "
        f"4/4 pass at `{trunk.start[:7]}`. 2/2 runs fail at the culprit, and 0/4 at its parent.\n"
    )
    assert "Look at [scale.py:2]: this changes `double`" in comment
    assert changed_by(trunk.repo, revert) == ["scale.py"]
    assert "4/4 runs fail" in revert.body
    assert (trunk.told(bystander), trunk.issues) == ([], [])
    trunk.green(revert.merge())
    assert (trunk.told(revert), len(trunk.reverts)) == ([], 1)


def test_by_default_it_comments_once_however_many_failures_follow(sheriff):
    trunk = Trunk(sheriff)
    shards = {"test (1/2)": LOG, "test (2/2)": OTHER_LOG, "test-py3.13": LOG}
    trunk.ci(trunk.start, dict.fromkeys(shards))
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


@pytest.mark.parametrize("fault", ["/pulls$", "/comments$"])
def test_a_lost_answer_makes_no_duplicate_even_at_the_cap(sheriff, fault):
    trunk = Trunk(sheriff, f"{REVERT}, culprits_per_day: 1")
    pull = trunk.broken()
    lost = sheriff.github.fail("POST", fault, 502, after_write=True)
    trunk.run_experiments()
    [revert], [comment] = trunk.reverts, trunk.told(pull)
    assert lost.hits == 1
    assert f"Sheriff has opened #{revert.number} to revert it." in comment
    assert trunk.issues == []


def test_recovery_calls_off_the_experiment(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    trunk.green(trunk.commit("Fix double", GOOD))
    assert (trunk.experiments, trunk.told(pull), trunk.issues) == ([], [], [])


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


def test_what_is_already_reverted_is_left_alone_and_its_reland_is_a_new_culprit(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    trunk.undo(pull)  # CI never reports on this commit
    trunk.run_experiments()
    assert (trunk.told(pull), trunk.reverts, trunk.issues) == ([], [], [])
    reland = trunk.land('Reapply "Speed up double"')
    trunk.red(reland.landed_sha)
    trunk.run_experiments()
    assert (len(trunk.told(reland)), len(trunk.reverts), trunk.told(pull)) == (1, 1, [])


def test_a_merge_bots_pull_request_is_told_once_for_each_landing(sheriff):
    trunk = Trunk(sheriff, REVERT)
    trunk.green(trunk.start)
    pull = propose(trunk.repo, "Speed up double", BAD)
    trunk.red(pull.land())
    trunk.run_experiments()
    trunk.green(trunk.reverts[0].merge())
    pull.reopen()
    trunk.red(pull.land())
    trunk.run_experiments()
    assert (len(trunk.told(pull)), len(trunk.reverts)) == (2, 2)


def test_a_failure_that_outlives_the_revert_reaches_a_person(sheriff):
    trunk = Trunk(sheriff)
    pull = trunk.broken()
    trunk.run_experiments()
    revert = trunk.undo(pull)
    trunk.red(revert)
    assert f"It still fails after an earlier culprit was reverted in [{revert[:7]}]." in trunk.issue


@pytest.mark.parametrize(
    ("title", "label", "why"),
    [
        ("Speed up double", "Autorevert: Disable", "has the label `autorevert: disable`"),
        ('Revert "Fix double"', None, "That commit is itself a revert"),
    ],
)
def test_a_culprit_that_is_spared_goes_to_the_on_call(sheriff, title, label, why):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken(title=title)
    if label:
        pull.label(label)  # while the experiment runs
    trunk.run_experiments()
    assert trunk.issue.startswith(f"### `{pull.landed_sha[:7]}` breaks `{TEST}`\n")
    assert why in trunk.issue
    assert (trunk.told(pull), trunk.reverts) == ([], [])


def test_past_the_daily_cap_a_culprit_gets_an_issue(sheriff):
    trunk = Trunk(sheriff, "culprits_per_day: 1")
    first = trunk.broken()
    trunk.run_experiments()
    trunk.green(trunk.commit("Fix double", GOOD))
    second = trunk.land()
    trunk.red(second.landed_sha)
    trunk.run_experiments()
    assert (len(trunk.told(first)), trunk.told(second)) == (1, [])
    assert "Sheriff has reached its cap of 1 culprit a day" in trunk.issue


def test_a_direct_push_has_no_pull_request_to_tell(sheriff):
    trunk = Trunk(sheriff, REVERT)
    trunk.green(trunk.start)
    trunk.red(trunk.commit("Speed up double (#77)", BAD))
    trunk.run_experiments()
    assert "Sheriff found no pull request for that commit." in trunk.issue
    assert trunk.reverts == []


def test_a_revert_that_conflicts_is_explained_and_reaches_the_on_call(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    trunk.commit("Reword double", {"scale.py": "def double(x):\n    return x + 2\n"})
    trunk.run_experiments()
    [comment] = trunk.told(pull)
    assert "The revert conflicts with later changes.\n\nConflicts in:\n- `scale.py`\n" in comment
    assert "The revert conflicts with later changes. Land a fix" in trunk.issue
    assert trunk.reverts == []


def test_a_revert_that_a_person_asked_for_is_not_opened_again(sheriff):
    trunk = Trunk(sheriff, REVERT)
    pull = trunk.broken()
    reply = sheriff.ask(pull, "!revert -m broken")
    trunk.run_experiments()
    assert (trunk.told(pull), len(trunk.reverts), trunk.issues) == ([reply], 1, [])


def test_an_open_revert_hears_that_a_fix_has_landed(sheriff):
    trunk = Trunk(sheriff, REVERT)
    trunk.broken(method="rebase")
    trunk.run_experiments()
    fix = trunk.commit("Fix double", {"scale.py": "def double(x):\n    return x + x\n"})
    trunk.green(fix)
    assert trunk.told(trunk.reverts[0]) == [
        f"`{TEST}` no longer fails at [{fix[:7]}], without this revert. "
        "Close it, unless you want it for another reason."
    ]


def test_runs_that_end_out_of_order_blame_the_right_commit(sheriff):
    trunk = Trunk(sheriff)
    trunk.green(trunk.start)
    before, pull, after = trunk.commit(), trunk.land(), trunk.land("Add a note", {"note": ""})
    slow = trunk.repo.add_run(pull.landed_sha)
    trunk.red(after.landed_sha)
    trunk.green(before)  # the newest run, but no recovery
    trunk.red(pull.landed_sha, run=slow)
    assert len(trunk.experiments) == 1
    trunk.run_experiments()
    assert (len(trunk.told(pull)), trunk.told(after), trunk.issues) == (1, [], [])
