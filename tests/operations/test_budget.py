"""An installation's hourly calls to GitHub."""

from unittest.mock import Mock

import pytest
import requests

from bot.flows.pull_checks.review import schedule_review
from bot.store import job_runs, reviews
from tests.flows.big_push import POLICY, push
from tests.flows.diagnosis.ci import PASS, check, failing, on_pull
from tests.flows.lab import propose
from tests.flows.trunk.lab import BUILD_LOG, Trunk
from tests.harness import MAINTAINER

pytestmark = pytest.mark.slow

WORKFLOWS = [f"ci-{number}" for number in range(6)]


def test_a_push_of_390_jobs_stays_within_its_budget(sheriff):
    repo, calls = push(sheriff, workflows=30, jobs_each=13)
    assert len(calls) <= 1000
    assert sum(call.status != 304 for call in calls) <= 500
    assert check(sheriff, repo.pulls[0]).title.startswith("1 new failure")


def test_so_does_a_push_to_trunk(sheriff):
    repo, calls = push(sheriff, workflows=30, jobs_each=13, to_trunk=True)
    assert len(calls) <= 1000
    assert sum(call.status != 304 for call in calls) <= 500
    [issue] = repo.issues
    assert "test_scale" in issue.title


@pytest.fixture
def runs(sheriff, repo):
    """Enough of them, still running, for a look to go by what webhooks say."""
    sheriff.set_policy(repo, POLICY)
    pull = propose(repo, "Change it", {"ops.py": "SCALE = 2\n"})
    started = [pull.add_run(f"ci-{number}") for number in range(6)]
    sheriff.settle()
    return started


def test_only_the_run_that_changed_is_listed_again(sheriff, repo, runs):
    before = len(sheriff.github.requests)
    runs[2].add_job("test", "failure", failing())
    sheriff.settle()
    listed = {call.path for call in sheriff.github.requests[before:] if call.path.endswith("/jobs")}
    assert listed == {f"/repos/{repo.full_name}/actions/runs/{runs[2].id}/attempts/1/jobs"}
    assert "test_scale" in check(sheriff, repo.pulls[0]).summary


@pytest.mark.parametrize(("lost", "at_first"), [("workflow_job", "failure"), (None, None)])
def test_a_lost_webhook_never_opens_the_gate(sheriff, repo, runs, lost, at_first):
    drop = sheriff.github.drop_webhooks(event=lost, repo=repo)
    runs[0].add_job("test", "failure", failing())
    runs[0].complete()
    drop.cancel()
    for run in runs[1:]:
        run.add_job("test", "success", PASS)
        run.complete()
    assert check(sheriff, repo.pulls[0]).conclusion == at_first
    sheriff.let_time_pass()
    assert check(sheriff, repo.pulls[0]).conclusion == "failure"


@pytest.fixture
def widely_red(sheriff):
    trunk = Trunk(sheriff)
    sha = trunk.commit()
    for workflow in WORKFLOWS:
        trunk.red(sha, BUILD_LOG, workflow=workflow)
    return trunk


def test_a_wide_breakage_lists_only_the_workflow_that_changed(sheriff, widely_red):
    before, sha = len(sheriff.github.requests), widely_red.commit()
    widely_red.red(sha, BUILD_LOG, workflow=WORKFLOWS[2])
    listed = {call.path for call in sheriff.github.requests[before:] if "/workflows/" in call.path}
    assert len(listed) == 1
    assert f"[{WORKFLOWS[2]} / test] at `{sha[:7]}`" in widely_red.issue


def test_a_wide_breakage_does_not_end_while_a_run_that_was_not_heard_of_goes_on(widely_red):
    fix = widely_red.commit()
    slow = widely_red.repo.add_run(fix, WORKFLOWS[0])
    widely_red.green(fix, workflow=WORKFLOWS[1])
    assert [issue.state for issue in widely_red.issues] == ["open"]
    widely_red.green(fix, run=slow)
    assert [issue.state for issue in widely_red.issues] == ["closed"]


def test_a_job_that_has_passed_in_a_run_that_goes_on_keeps_an_issue_from_opening(sheriff):
    trunk = Trunk(sheriff)
    flaky, *later, fixed = (trunk.commit() for _ in range(4))
    for workflow in WORKFLOWS:
        trunk.red(flaky, workflow=workflow)
    trunk.run_experiments(fails=lambda run: run % 3 == 0)
    trunk.red(later[0], workflow=WORKFLOWS[0])
    going = trunk.repo.add_run(fixed, WORKFLOWS[1])
    going.add_job("test", "success", PASS), going.add_job("docs", None)
    trunk.red(later[1], workflow=WORKFLOWS[0])
    assert trunk.issues == []


def test_a_lost_webhook_only_delays_the_end_of_a_wide_breakage(sheriff, widely_red):
    fix = widely_red.commit()
    first, last = (widely_red.repo.add_run(fix, workflow) for workflow in WORKFLOWS[:2])
    widely_red.red(widely_red.start, BUILD_LOG, workflow=WORKFLOWS[0])  # a look sees `first` run
    drop = sheriff.github.drop_webhooks(repo=widely_red.repo)
    widely_red.green(fix, run=first)
    drop.cancel()
    widely_red.green(fix, run=last)
    assert [issue.state for issue in widely_red.issues] == ["open"]
    sheriff.let_time_pass()
    assert [issue.state for issue in widely_red.issues] == ["closed"]


def test_a_review_that_could_not_be_queued_is_not_booked(sheriff, repo, monkeypatch):
    context = sheriff.context(repo)
    monkeypatch.setattr(context.queue, "put", Mock(side_effect=KeyError))
    with pytest.raises(KeyError):
        schedule_review(context, "a" * 40)
    assert not reviews.ever_booked(context.database, repo.full_name, "a" * 40)


def test_the_last_calls_are_kept_for_commands(sheriff, repo, issue):
    pull = propose(repo, "Break it", {"ops.py": "SCALE = 2\n"})
    sheriff.settle()
    sheriff.github.leave_budget("acme", 400)
    try:
        sheriff.ask(issue, "!help")
        on_pull(pull, failing())
        issue.comment(MAINTAINER, "!help")

        def waiting():
            return job_runs.recent(sheriff.service.database, [repo.full_name], ["waiting"])

        sheriff.work_until(lambda: waiting() and len(sheriff.comments(issue)) == 2)
        assert waiting()[0].reason.startswith("The last of this hour's calls to GitHub are kept")
        assert "\nsheriff_api_calls_remaining 39" in requests.get(f"{sheriff.url}/metrics").text
        assert sheriff.comments(pull) == []
    finally:
        sheriff.github.faults.clear()
    sheriff.settle()
    assert len(sheriff.comments(pull)) == 1
