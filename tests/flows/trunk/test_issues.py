"""A red trunk with no proven culprit."""

import pytest

from bot.experiments import lifecycle
from tests.flows.confirmation.lab import BAD, GOOD, LOG
from tests.flows.diagnosis.ci import time_out
from tests.flows.trunk.lab import BUILD_LOG, DRIVER_LOG, EXIT, Trunk
from tests.harness import visible

pytestmark = pytest.mark.slow

ON_CALL = "on_call: ['@acme/sheriffs', ada]"


def test_a_build_break_gets_one_issue_that_mentions_the_on_call_and_closes_on_recovery(sheriff):
    trunk = Trunk(sheriff, ON_CALL)
    jobs = {"build (gcc)": BUILD_LOG, "build (clang)": BUILD_LOG, "all green": EXIT}
    trunk.ci(trunk.start, dict.fromkeys(jobs))
    first, second = trunk.commit("Thank @bob, fixes #1"), trunk.commit("Rename scale")
    trunk.ci(second, jobs)
    [issue] = trunk.issues
    assert issue.title == "`main` is red: Build error in `trunk / build (gcc)`"
    opening, _, rest = trunk.issue.partition("<details>")
    assert opening == (
        "### `trunk / build (gcc)` fails, with no proven culprit\n"
        "No test failed, so Sheriff has none to bisect with. "
        "Look among the suspects, then fix or revert.\n\n"
        "On call: @acme/sheriffs @ada\n\n"
        f"**Build error**\n```\n{BUILD_LOG.splitlines()[0]}\n```\n\n"
    )
    assert rest.endswith(
        "#### Suspects\n"
        f"It passed at `{trunk.start[:7]}` and failed at `{second[:7]}`: [compare].\n"
        f"- [{first[:7]}] Thank @bob, fixes #1\n"
        f"- [{second[:7]}] Rename scale\n\n"
        "#### Last seen\n"
        f"- [trunk / build (gcc)] at `{second[:7]}`, on the runner `runner-1`\n"
        f"- [trunk / build (clang)] at `{second[:7]}`, on the runner `runner-1`\n\n"
        "<sub>Sheriff keeps this issue up to date, and closes it when the failure is gone.</sub>"
    )
    assert "@bob" not in issue.body
    fix = trunk.commit("Declare scale")
    trunk.ci(fix, dict.fromkeys(jobs))
    assert (trunk.issues, issue.state) == ([issue], "closed")
    assert trunk.told(issue) == [f"Recovered: this no longer fails CI at [{fix[:7]}]."]
    trunk.ci(trunk.commit(), jobs)
    assert (trunk.issues, issue.state) == ([issue], "open")  # what comes and goes has one issue


def test_a_sick_machine_is_named_while_its_run_goes_on_and_a_rerun_closes_the_issue(sheriff):
    trunk = Trunk(sheriff)
    run = trunk.repo.add_run(trunk.start)
    lost = sheriff.github.fail("POST", "/issues$", 502, after_write=True)
    run.add_job("test", "failure", DRIVER_LOG, runner_name="gpu-7")
    sheriff.settle()
    assert lost.hits == 1
    assert "The log points to the machine, and not to a commit." in trunk.issue
    assert "on the runner `gpu-7`" in trunk.issue
    assert "@" not in trunk.issue
    run.complete()
    run.rerun()
    trunk.green(trunk.start, run=run)
    assert [issue.state for issue in trunk.issues] == ["closed"]


def test_with_no_runner_the_range_narrows_as_earlier_runs_end(sheriff):
    trunk = Trunk(sheriff, runners="runners: [{name: idle, device: cuda, jobs: '*rocm*'}]")
    trunk.green(trunk.start)
    innocent, pull = trunk.commit(), trunk.land()
    trunk.red(pull.landed_sha)
    assert "No runner in config.yaml stands in for this job" in trunk.issue
    assert "] Tidy up\n" in trunk.issue
    trunk.green(innocent)
    assert f"It passed at `{innocent[:7]}` and failed at `{pull.landed_sha[:7]}`" in trunk.issue
    assert "] Tidy up\n" not in trunk.issue


def test_a_trunk_that_was_red_before_sheriff_came_blames_nobody_for_that(sheriff):
    trunk = Trunk(sheriff, "action: revert")
    old, pull = trunk.commit("Speed up double", BAD), trunk.broken(files={"note": ""})
    trunk.run_experiments()
    assert f"In Sheriff's own runs it fails at `{old[:7]}` too." in trunk.issue
    assert "Sheriff found no pass before that" in trunk.issue
    assert (trunk.told(pull), trunk.reverts) == ([], [])


def test_a_flaky_test_opens_nothing_until_it_keeps_failing(sheriff):
    trunk = Trunk(sheriff, "action: revert")
    trunk.red(trunk.commit())
    trunk.run_experiments(fails=lambda run: run % 3 == 0)
    trunk.green(trunk.commit())
    for _ in range(2):
        trunk.red(trunk.commit())
    assert (trunk.experiments, trunk.issues) == ([], [])
    trunk.red(trunk.commit())
    trunk.run_experiments(fails=lambda run: run % 3 == 0)
    assert "The test is flaky, but CI keeps failing on it." in trunk.issue


def test_a_rerun_that_passes_calls_off_the_experiment_and_spares_the_next_one(sheriff):
    trunk = Trunk(sheriff, diagnosis="automatic: true")
    run = trunk.red(trunk.commit())
    assert len(trunk.experiments) == 1
    run.rerun()
    trunk.green(run.head_sha, run=run)
    trunk.red(trunk.commit())
    assert (trunk.experiments, trunk.issues) == ([], [])


def test_an_experiment_with_no_result_is_not_the_end_of_it(sheriff):
    trunk = Trunk(sheriff)
    trunk.red(trunk.commit())
    lifecycle.end(
        sheriff.context(trunk.repo), trunk.experiments[0], "failed", "The runner is down."
    )
    sheriff.settle()
    assert "**No result.** The runner is down." in trunk.issue


def test_a_commit_that_passed_last_night_is_not_to_blame(sheriff):
    trunk = Trunk(sheriff)
    trunk.green(trunk.start, event="schedule")
    trunk.red(trunk.start, event="schedule")
    assert "The same commit passed before" in trunk.issue
    assert trunk.experiments == []


def test_a_workflow_that_cannot_start_is_red_too(sheriff):
    trunk = Trunk(sheriff)
    trunk.repo.add_run(trunk.start).complete("startup_failure")
    sheriff.settle()
    assert "The workflow failed with no failed job" in visible(trunk.issues[0])
    trunk.green(trunk.commit())
    assert [issue.state for issue in trunk.issues] == ["closed"]


def test_a_job_that_turns_out_to_be_allowed_to_fail_is_let_go_and_then_left_alone(sheriff):
    trunk = Trunk(sheriff)
    for sha in (trunk.start, trunk.commit()):
        run = trunk.repo.add_run(sha)
        run.add_job("nightly compiler", "failure", BUILD_LOG)
        sheriff.settle()
        assert [issue.state for issue in trunk.issues] == [
            "open" if sha == trunk.start else "closed"
        ]
        run.complete("success")
        sheriff.settle()


def test_stale_unstable_and_foreign_failures_are_not_trunks(sheriff):
    trunk = Trunk(sheriff)
    bad, fix = trunk.commit("Speed up double", BAD), trunk.commit("Fix double", GOOD)
    trunk.ci(fix, {"test": None, "test (slow, 1, 1, gpu, unstable)": LOG})
    trunk.red(bad)
    trunk.red(fix, event="pull_request")  # a fork's branch may be called main too
    assert (trunk.experiments, trunk.issues) == ([], [])


def test_a_hang_gets_its_issue_though_only_a_summary_job_is_marked_failed(sheriff):
    trunk = Trunk(sheriff)
    trunk.ci(trunk.start, {"live": None, "all-green": None})
    for _ in range(3):
        sha = trunk.commit()
        time_out(run := trunk.repo.add_run(sha), "live")
        trunk.ci(sha, {"all-green": f"a needed job did not succeed\n{EXIT}"}, run)
    assert "trunk / live" in trunk.issue
    assert "all-green" not in trunk.issue


@pytest.mark.parametrize(
    ("changed", "skipped", "state"),
    [
        (".github/workflows/trunk.yml", "deploy", "closed"),
        (".github/workflows/trunk.yml", "build", "open"),
        ("docs.md", "deploy", "open"),  # a computed matrix left it out
    ],
)
def test_an_issue_closes_once_ci_no_longer_has_its_job(sheriff, changed, skipped, state):
    trunk = Trunk(sheriff)
    trunk.ci(trunk.start, {"build (gcc)": BUILD_LOG})
    run = trunk.repo.add_run(sha := trunk.commit(files={changed: "new\n"}))
    run.add_job(skipped, "skipped")
    trunk.ci(None, {"compile": None}, run=run)
    [issue] = trunk.issues
    said = (
        f"CI no longer has this job at [{sha[:7]}]: it was renamed or removed. "
        "Sheriff can't tell whether the cause was fixed."
    )
    assert (issue.state, trunk.told(issue)) == (state, [said] if state == "closed" else [])
