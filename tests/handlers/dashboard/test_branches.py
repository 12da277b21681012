"""Is trunk red, and who broke it? The pages, as real conversations leave them."""

import re
import time

import pytest

from bot.evidence.own_reruns import OwnReruns
from bot.operations.pruning import prune_history
from bot.store import branches
from bot.store.tables import TABLES
from tests.flows.confirmation.lab import BAD, GOOD, LOG, TEST
from tests.flows.diagnosis.ci import DRIVER
from tests.flows.lab import propose
from tests.flows.trunk.lab import IDLE, Trunk
from tests.handlers.dashboard.site import cells, links, words

pytestmark = pytest.mark.slow

OPEN = "dashboard: {public: true}\n"


@pytest.fixture
def trunk(sheriff):
    return Trunk(sheriff, runners=OPEN + IDLE)


def state(page):
    """What the overview says of trunk, above the grid."""
    said = words(page).partition(" main ")[2].partition(" Commit Author")[0]
    return re.sub(r"\d+ \w{3}, \d\d:\d\d UTC", "TIME", said)


def test_a_breakage_is_told_from_its_suspects_to_its_recovery(sheriff, look):
    trunk = Trunk(sheriff, "action: revert", OPEN + IDLE, diagnosis="")
    repo = trunk.repo
    trunk.green(trunk.start)
    assert state(look(repo)).startswith(f"is green at {trunk.start[:7]}, just now")

    culprit = trunk.land(method="rebase")  # which leaves its number out of git
    second, third = (trunk.land(f"Add {name}", {name: "x\n"}) for name in "ab")
    for pull in (second, third):
        trunk.red(pull.landed_sha)
    assert state(look(repo)) == (
        f"is red since TIME, just now · first seen at {second.landed_sha[:7]} All commits Fails Test failure test_double "
        f"FAILED {TEST} - AssertionError: 5 != 6 trunk / test "
        "2 suspects #1 Speed up double by author #2 Add a by author "
        "What now Sheriff is looking for the culprit. The bisection"
    )
    assert "It is a suspect in a breakage of trunk" in words(look(repo, "/pull/2"))

    trunk.run_experiments()
    page, [revert] = look(repo), trunk.reverts
    assert state(page).endswith(
        "Culprit #1 Speed up double by author What now Revert #4 is open. "
        "Merge it, unless a fix can land sooner. Sheriff's comment The proof"
    )
    assert f'href="{culprit.comments[0].html_url}"' in page.text
    assert cells(page) == [["failed"], ["failed"], ["absent"], ["passed"]]
    assert not re.search(
        "#[23]", words(page).partition("Latest failures")[2].partition("Why CI")[0]
    )
    for address in re.findall(r'class="cell failed"[^>]* href="([^"]*)"', page.text):
        diagnosis = words(look(repo, address))
        assert "Verdict Broken earlier by #1" in diagnosis
        assert not re.search("!confirm|Next:", diagnosis)
    assert "It broke trunk" in words(look(repo, "/pull/1"))
    assert re.findall("suspect|Broken earlier by #1", words(look(repo, "/pull/2"))) == [
        "Broken earlier by #1"
    ]

    fix = revert.merge()
    assert "Revert #4 is merged. CI has yet to bear that out." in state(look(repo))
    trunk.green(fix)
    assert state(look(repo)) == (
        f"is green at {fix[:7]}, just now All commits Recovered just now from a failure of "
        "test_double. The culprit was #1 Speed up double by author, reverted in #4."
    )


def test_a_revert_on_request_is_shown_and_so_is_the_issue_where_nothing_can_be_proved(
    sheriff, look
):
    trunk = Trunk(sheriff, runners=OPEN)
    trunk.green(trunk.start)
    pull = trunk.broken()
    assert state(look(trunk.repo)).endswith(
        "1 suspect #1 Speed up double by author What now "
        "No runner stands in for this job, so Sheriff ran nothing. Issue #2"
    )
    sheriff.ask(pull, "!revert -m red")
    assert "Revert #3 is open." in state(look(trunk.repo))
    trunk.reverts[0].close()
    assert "Revert #3 was closed without landing." in state(look(trunk.repo))


def test_nobody_is_a_suspect_for_a_broken_machine(trunk, look):
    trunk.green(trunk.start)
    trunk.red(trunk.land().landed_sha, DRIVER)
    assert "Suspects None. What now The log points to the machine." in state(look(trunk.repo))


def test_cells_tell_every_ending_apart_and_a_green_commit_costs_no_call(trunk, sheriff, look):
    repo = trunk.repo
    sheriff.settle()
    calls = len(sheriff.github.requests), len(sheriff.github.git_requests)
    trunk.ci(trunk.commit(), dict.fromkeys("abcde"))
    assert (len(sheriff.github.requests), len(sheriff.github.git_requests)) == calls

    run = repo.add_run(trunk.commit())
    for name, conclusion in zip(
        "abcd", ("success", "failure", "skipped", "cancelled"), strict=True
    ):
        run.add_job(name, conclusion, LOG)
    assert cells(look(repo))[0] == ["passed", "failed", "skipped", "cancelled", "running"]
    trunk.ci(None, {}, run=run)
    assert cells(look(repo)) == [
        ["passed", "failed", "skipped", "cancelled", "absent"],
        ["passed"] * 5,
    ]
    failure = next(d for d in reversed(sheriff.github.deliveries) if d.payload.get("workflow_job", {}).get("conclusion") == "failure")  # fmt: skip

    OwnReruns(samples={2: "head"}, conclusions={1: "failure"}).save(
        sheriff.context(repo).state, run.id
    )
    for shown in ("failed", "retried"):  # Sheriff's own re-run counts for nothing
        run.rerun(jobs=[job for job in run.jobs if job.name == "b"])
        trunk.ci(None, {"b": None}, run=run)
        assert cells(look(repo))[0][1] == shown
    failure.guid += "-late"
    sheriff.github.redeliver(failure)
    assert cells(look(repo))[0][1] == "retried"


def test_only_runs_that_test_the_branch_count_and_the_newest_commit_decides(trunk, sheriff, look):
    repo, (older, newer) = trunk.repo, (trunk.commit(), trunk.commit())
    trunk.green(newer)
    trunk.red(older)
    trunk.red(newer, event="issue_comment")
    assert state(look(repo)).startswith(f"is green at {newer[:7]}")
    assert cells(look(repo)) == [["passed"], ["failed"]]
    trunk.commit(f"Name no pull request (#{'9' * 30})")
    assert "1 newer commit with no full result" in state(look(repo))


def test_a_failure_that_the_watch_does_not_follow_is_red_until_that_job_passes(trunk, look):
    job = "test (cuda, unstable)"
    trunk.ci(trunk.start, {job: LOG}, event="schedule")
    said = state(look(trunk.repo))
    assert said.startswith("is red since")
    assert f"trunk failed at {trunk.start[:7]}, in {job}. Sheriff follows no breakage there" in said
    trunk.ci(trunk.commit(), {job: None})
    assert state(look(trunk.repo)).startswith("is green")


def test_the_commits_follow_git_through_merges_force_pushes_and_lost_webhooks(trunk, sheriff):
    repo, database = trunk.repo, sheriff.service.database

    def are_right():
        sheriff.settle()
        stored = [each.sha for each in branches.get(database, repo.full_name, "main").commits]
        return stored == repo.git("rev-list", "--first-parent", "main").split()

    trunk.land(method="merge")
    assert are_right()
    trunk.green("main")
    repo.move_ref("refs/heads/main", trunk.start, "maintainer")
    assert are_right()
    lost = sheriff.github.drop_webhooks("push", repo=repo)
    trunk.commit(f"Use {'ghp_' + 'MadeUp' * 6}")
    lost.cancel()
    trunk.green("main")
    assert are_right()
    assert branches.get(database, repo.full_name, "main").commits[0].title == "Use ***"

    def kept():
        tables = ("ci_runs", "ci_jobs", "pull_summaries")
        return [len(database.select(TABLES[each], repo=repo.full_name)) for each in tables]

    assert kept() == [2, 2, 1]
    prune_history(database, sheriff.service.queue, sheriff.service.config, time.time() + 1e7)
    assert kept() == [1, 1, 0]  # the results of the commit that is still on the branch


def test_many_jobs_fold_into_their_workflow_which_opens_on_request(trunk, look):
    trunk.ci(trunk.start, {f"test-{n:02}": LOG if n == 39 else None for n in range(40)})
    trunk.ci(trunk.start, {"lint": None}, workflow="lint")
    page = look(trunk.repo)
    assert cells(page) == [["failed", "failed", "passed"]]
    opened = look(trunk.repo, next(each for each in links(page) if "workflow=" in each))
    assert cells(opened) == [["failed"] + ["passed"] * 31]
    rest = look(trunk.repo, next(each for each in links(opened) if "skip=" in each))
    assert cells(rest) == [["passed"] * 8]


def test_a_watched_release_branch_has_a_state_of_its_own_until_it_is_deleted(trunk, sheriff, look):
    repo = trunk.repo
    sheriff.set_policy(repo, "{trunk: {}, sync: {rel: {}}, diagnosis: {update_seconds: 0}}")
    repo.create_branch("rel")
    trunk.green(trunk.start)
    assert "rel has no results yet" in words(look(repo))
    trunk.red(trunk.start, branch="rel")
    assert re.findall(r"(\w+) is (red|green)", words(look(repo))) == [
        ("main", "green"),
        ("rel", "red"),
    ]
    assert [cells(look(repo, f"/branch?name={e}")) for e in ("main", "rel")] == [
        [["passed"]],
        [["failed"]],
    ]
    repo.delete_branch("rel")
    assert "rel is" not in words(look(repo))


def test_a_dry_run_shows_the_breakage_and_links_to_no_imagined_issue(sheriff, look):
    trunk = Trunk(sheriff, runners=OPEN)
    sheriff.settle()
    sheriff.set_policy(trunk.repo, "{dry_run: true, trunk: {}, diagnosis: {update_seconds: 0}}")
    trunk.green(trunk.start)
    trunk.broken()
    page = look(trunk.repo)
    assert "1 suspect #1 Speed up double" in state(page)
    assert cells(page) == [["failed"], ["passed"]]
    assert re.search(r'Issue <a href="/dry-run[^"]*">#9000001', page.text)
    assert "<h3>" in look(trunk.repo, "/dry-run").text


def test_a_job_that_is_skipped_has_not_passed_but_one_that_is_gone_is_not_waited_for(trunk, look):
    job = "test (cuda, unstable)"  # which the watch does not follow
    trunk.ci(trunk.start, {"lint": None, job: LOG})
    run = trunk.repo.add_run(trunk.commit())
    run.add_job("test", "skipped")  # as GitHub names a matrix that never began
    trunk.ci(None, {"lint": None}, run=run)
    assert f"trunk failed at {trunk.start[:7]}, in {job}." in state(look(trunk.repo))
    trunk.ci(trunk.commit(), {"lint": None})
    assert state(look(trunk.repo)).startswith("is green")


def test_a_commit_is_green_only_if_every_workflow_that_began_there_passed(trunk, look):
    def lint_alone():
        run = trunk.repo.add_run(sha := trunk.commit())
        run.add_job("test", None)
        run.complete("cancelled")
        trunk.ci(sha, {"lint": None}, workflow="lint")

    lint_alone()
    assert state(look(trunk.repo)).startswith("has no full result yet")
    trunk.green(passed := trunk.commit())
    lint_alone()
    assert state(look(trunk.repo)).startswith(
        f"is green at {passed[:7]}, just now · 1 newer commit with no full result"
    )


def test_a_number_in_a_subject_does_not_make_that_pull_request_the_culprit(sheriff, look):
    trunk = Trunk(sheriff, runners=OPEN + IDLE, diagnosis="")
    trunk.green(trunk.land("Mend the docs", {"docs": "x\n"}).landed_sha)
    trunk.red(sha := trunk.repo.commit("main", BAD, "Follow up (#1)", "pusher"))
    assert f"1 suspect {sha[:7]} Follow up (#1) by pusher" in state(look(trunk.repo))
    trunk.run_experiments()
    assert f"Culprit {sha[:7]} Follow up by pusher" in state(look(trunk.repo))
    assert not re.search(f"broke|{sha[:7]}|test_double", words(look(trunk.repo, "/pull/1")))


def test_a_culprit_amid_a_rebase_is_on_its_pull_requests_page_until_it_is_reverted(sheriff, look):
    trunk = Trunk(sheriff, runners=OPEN + IDLE, diagnosis="")
    trunk.green(trunk.start)
    pull = propose(trunk.repo, "Three steps", {"a": "a\n"}, BAD, {"b": "b\n"})
    trunk.red(pull.merge("rebase"))
    trunk.run_experiments()
    page = words(look(trunk.repo, "/pull/1"))
    assert re.findall("It broke trunk|Confirmed on|Broken earlier", page)[0] == "It broke trunk"
    assert "Broken earlier" not in page

    culprit = trunk.repo.git("rev-parse", "main^")
    revert = trunk.commit(f"Take it out\n\nThis reverts commit {culprit}.", GOOD)
    assert f"Revert {revert[:7]} is merged. CI has yet" in state(look(trunk.repo))
    trunk.green(revert)
    assert state(look(trunk.repo)).endswith(f"Three steps by author, reverted in {revert[:7]}.")


def test_other_tests_that_fail_alike_lead_to_the_breakage_and_not_to_a_bystander(sheriff, look):
    trunk, other = Trunk(sheriff, runners=OPEN + IDLE, diagnosis=""), f"{TEST}_half"
    trunk.green(trunk.start)
    trunk.land()
    log = f"{LOG}FAILED {other} - AssertionError: 5 != 6\n"
    trunk.red(trunk.land("Add a", {"a": "a\n"}).landed_sha, log)
    trunk.run_experiments()
    assert "test_double and 1 more test" in state(look(trunk.repo))
    page = look(trunk.repo, f"/test?name={other}")
    assert re.search("It is broken on trunk .* Likely broken earlier by #1", words(page))
    diagnosis = look(trunk.repo, next(each for each in links(page) if "/failures/" in each))
    assert not re.search("!confirm|Next:", words(diagnosis))


def test_a_breakage_whose_commit_has_left_the_branch_is_over(trunk, look):
    trunk.green(trunk.start)
    trunk.broken()
    trunk.repo.move_ref("refs/heads/main", trunk.start, "maintainer")
    assert state(look(trunk.repo)).startswith(f"is green at {trunk.start[:7]}")
    assert "It was a suspect" in words(look(trunk.repo, "/pull/1"))


def test_trunk_is_green_once_the_workflow_that_failed_is_deleted(trunk, look):
    file = ".github/workflows/trunk.yml"
    trunk.green(trunk.commit(files={file: "jobs: {}\n"}))
    trunk.broken()
    trunk.ci(trunk.commit(files={file: None}), {"lint": None}, workflow="lint")
    assert re.match("is green .* as CI no longer has its job", state(look(trunk.repo)))
