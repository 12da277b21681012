"""Where github.com is less obliging than a plain reading of its manual."""

import math

import pytest

from bot.github import actions, comments
from bot.github.app import App
from bot.github.checks import Check
from bot.github.issues import IssueEvent
from bot.github.model import Issue, UnexpectedReply
from bot.store import job_runs
from tests.flows.diagnosis.ci import PASS, checks, failing, on_base, on_pull
from tests.flows.lab import RELEASE, merged, propose, sheriffs_pulls
from tests.harness import AUTHOR, MAINTAINER

PICK = f"!cherry-pick --onto {RELEASE}"
SYNC = f"sync: {{{RELEASE}: {{labels: [backport]}}}}"


@pytest.fixture
def pr(repo):
    return merged(repo, "Add a", {"a": "a\n"})


def refusals(sheriff, repo):
    runs = job_runs.recent(sheriff.service.database, [repo.full_name], ["refused"])
    return [(run.name, run.reason) for run in runs]


def test_a_person_s_issue_is_left_alone_when_ours_is_transferred(sheriff, repo):
    sheriff.set_policy(repo, SYNC)
    report = repo.open_issue("A bug", "Steps to reproduce it.")
    sheriff.ask(report, "!sync")
    moved = repo.issues[-1].transfer(sheriff.watch())
    assert moved.number == report.number
    merged(repo, "Add a", {"a": "a\n"}).label("backport")
    sheriff.ask(report, "!sync")
    assert (report.body, moved.history) == ("Steps to reproduce it.", [])
    assert "Add a" in repo.issues[-1].body


@pytest.mark.parametrize(
    ("model", "reply", "field", "default"),
    [
        (IssueEvent, {"event": "labeled", "actor": None}, "actor", "ghost"),
        (IssueEvent, {"event": "milestoned", "milestone": None}, "milestone", ""),
        (Check, {"id": 1, "name": "lint", "app": None}, "app", ""),
        (App, {"id": 1, "slug": "s", "html_url": "", "owner": {"slug": "corp"}}, "owner", ""),
    ],
)
def test_a_missing_account_has_a_default(model, reply, field, default):
    assert getattr(model.model_validate(reply), field) == default


def test_a_reply_that_does_not_fit_names_its_field():
    with pytest.raises(UnexpectedReply, match=r"`Issue\.state`: Field required"):
        Issue.model_validate({"number": 1, "title": "", "html_url": ""})


def test_a_sync_reads_past_the_events_of_a_deleted_account(sheriff, repo, pr):
    sheriff.set_policy(repo, SYNC)
    pr.label("triaged", by="ghost"), pr.label("backport")
    sheriff.ask(pr, "!sync")
    assert len(sheriffs_pulls(repo)) == 1


def test_pages_shrink_until_github_can_serve_them(sheriff, repo, no_webhooks, monkeypatch):
    run = repo.add_run("main")
    names = [run.add_job(f"test ({shard})", "success").name for shard in range(130)]
    github, path = sheriff.context(repo).github, f"/actions/runs/{run.id}/jobs"
    listed = github.pages(path, "jobs")
    first = [next(listed) for _ in range(100)]
    monkeypatch.setattr(sheriff.github, "largest_page", 25)
    assert [job["name"] for job in (*first, *listed)] == names
    assert [job.name for job in actions.jobs_in(github, run.id)] == names


def test_a_read_that_finds_nothing_new_is_free_and_misses_no_new_page(sheriff, issue, no_webhooks):
    github = sheriff.context(issue.repo).github
    for count in (99, 99, 100, 101):
        while len(issue.comments) < count:
            issue.comment(AUTHOR, "Me too")
        assert len(list(comments.on(github, issue.number))) == count
    reads = [each for each in sheriff.github.requests if issue.repo.full_name in each.path]
    assert [each.status for each in reads if "comments" in each.path][:3] == [200, 304, 200]


def test_submitted_too_quickly_is_waited_out(sheriff, repo, pr):
    message = "Validation Failed: was submitted too quickly"
    sheriff.github.fail("POST", f"{repo.full_name}/pulls$", 422, times=3, message=message)
    assert sheriff.ask(pr, PICK).startswith("Created branch")


def test_a_push_that_meets_githubs_own_fault_is_tried_again(sheriff, repo, pr):
    repo.push_faults += ["failure", "Internal Server Error"]
    assert sheriff.ask(pr, PICK).startswith("Created branch")


def test_commands_are_read_in_reviews_and_on_lines(sheriff, repo):
    pull = propose(repo, "Add a", {"a": "a\n"})
    pull.review(MAINTAINER, "APPROVED", "Thanks!\n!pause")
    pull.review(MAINTAINER, "APPROVED", None)
    sheriff.settle()
    on_line = pull.comment_on_line(MAINTAINER, "!resume")
    sheriff.settle()
    paused, resumed = sheriff.comments(pull)
    assert ("paused" in paused, "on duty" in resumed, len(on_line.reacted)) == (True, True, 1)


def test_re_run_all_checks_takes_another_look(sheriff, repo, monkeypatch):
    monkeypatch.setattr(sheriff.github.app, "events", {*sheriff.github.app.events, "check_suite"})
    sheriff.set_policy(repo, "diagnosis: {update_seconds: 0}")
    pull = propose(repo, "Break it", {"ops.py": "SCALE = 2\n"})
    on_pull(pull, failing())
    before = checks(sheriff, pull)[-1].title
    lost = sheriff.github.drop_webhooks(event="workflow_run", repo=repo)
    on_base(repo, PASS)
    lost.cancel()
    checks(sheriff, pull)[-1].rerequest_suite()
    assert ("new failure" in before, "new failure" in checks(sheriff, pull)[-1].title) == (
        False,
        True,
    )


@pytest.mark.parametrize("ruled", ["*", RELEASE, "autogenerated/*"])
def test_where_a_rule_wants_signatures_github_makes_the_commits(sheriff, repo, ruled):
    pull = propose(repo, "Add two", {"a": "a\n"}, {"b": "b\n"})
    pull.merge("rebase")
    repo.signed_only.add(ruled)
    assert sheriff.ask(pull, PICK).startswith("Created branch")
    (pick,) = sheriffs_pulls(repo)
    assert set(repo.git("rev-list", f"{RELEASE}..{pick.head_sha}").split()) == repo.signed
    credits = repo.git("log", "-2", "--format=%(trailers:key=Co-authored-by)", pick.head_sha)
    assert credits.count(f"Co-authored-by: {AUTHOR} <") == 2
    assert repo.git("for-each-ref", "refs/sheriff") == ""
    pick.merge("rebase")
    assert "already has this change" in sheriff.ask(pull, PICK)


def test_a_sign_off_is_added_on_request(sheriff, repo, pr):
    sheriff.set_policy(repo, "sign_off: true")
    sheriff.ask(pr, PICK)
    made = repo.git("log", "-1", "--format=%an|%cn <%ce>|%B", sheriffs_pulls(repo)[0].head_sha)
    author, committer, message = made.split("|")
    assert (author, message.splitlines()[-1]) == (AUTHOR, f"Signed-off-by: {committer}")


def test_a_push_that_is_refused_is_quoted_and_recorded_as_refused(sheriff, repo, pr):
    repo.push_faults.append("pre-receive hook declined")
    assert "pre-receive hook declined" in sheriff.ask(pr, PICK)
    [(name, reason)] = refusals(sheriff, repo)
    assert (name, "GitHub refused the push" in reason) == ("answer-command", True)


def test_a_check_that_is_refused_is_recorded_as_refused(sheriff, repo):
    reason = "Resource not accessible by integration"
    sheriff.github.fail("POST", f"{repo.full_name}/check-runs", 403, math.inf, message=reason)
    on_pull(propose(repo, "Break it", {"ops.py": "SCALE = 2\n"}), failing())
    sheriff.settle()
    assert {reason in each for _, each in refusals(sheriff, repo)} == {True}


def test_a_clone_is_made_in_githubs_format(sheriff, repo, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    assert sheriff.context(repo).mirror.fetch_branch("main") == repo.branches["main"]


def test_a_write_that_github_carries_out_late_leaves_no_twin(sheriff, issue):
    sheriff.github.fail("POST", f"{issue.repo.full_name}/issues/1/comments$", 502)
    sheriff.ask(issue, "!help")
    reply = issue.comments[-1]
    issue.comment(reply.author, reply.body)
    sheriff.let_time_pass()
    assert issue.comments[1:] == [reply]
