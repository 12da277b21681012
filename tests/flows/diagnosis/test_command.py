"""`!diagnose`."""

import pytest

from tests.flows.diagnosis.ci import (
    CPU,
    CUDA,
    DRIVER,
    PASS,
    failing,
    finish,
    on_base,
    on_pull,
    propose,
)
from tests.harness import AUTHOR


@pytest.fixture(autouse=True)
def _only_when_asked(sheriff, repo):
    sheriff.set_policy(repo, "diagnosis: {automatic: false}")


def test_asking_makes_the_one_comment_and_asking_again_points_to_it(sheriff, repo):
    pull = propose(repo, fork=True)
    on_base(repo, failing())
    on_pull(pull, failing())
    sheriff.github.fail("POST", "/comments$", 502, after_write=True)

    reply = sheriff.ask(pull, "!diagnose", by=AUTHOR)
    assert reply.startswith("### No failure is this pull request's doing\n")
    assert sheriff.ask(pull, "!diagnose") == (
        "**No failure is this pull request's doing.** "
        f"The [diagnosis]({pull.comments[1].html_url}) is up to date."
    )


def test_one_job_is_judged_only_if_it_is_this_pull_requests(sheriff, repo):
    base = on_base(repo, failing(error="KeyError: '@everyone ```'"))
    pull = propose(repo)
    job = finish(pull.add_run("ci"), {CUDA: failing(), CPU: DRIVER})

    reply = sheriff.ask(pull, f"!diagnose {job.html_url}?pr=1#step:3:14")
    assert reply.startswith("### 1 failure of unknown origin")
    assert "too, but not in the same way: `KeyError: 'twice'` here, and " in reply
    assert "NVML" not in reply
    assert sheriff.ask(pull, f"!diagnose <{base.html_url}>").startswith(
        f"[ci / test (cuda)]({base.html_url}) failed at {pull.base_sha[:7]}. "
        "This is from its log alone, compared with no other run.\n\n"
        "**Test failure**\n````\nKeyError: '@everyone ```'\n````\n"
    )


def test_every_other_request_is_told_why_not(sheriff, repo):
    issue, passed = repo.open_issue("Red"), on_base(repo, PASS)
    expired = on_base(repo, failing())
    expired.expire_log()
    own = finish(repo.add_run("main", "sheriff", "workflow_dispatch"), {"confirm": failing()})
    answers = {
        "": "An issue has no CI of its own.",
        passed.html_url: "passed, so there is nothing to diagnose.",
        expired.html_url: "Its log has expired. Re-run the job to get a new one.",
        own.html_url: "That job is Sheriff's own.",
        f"{passed.run.html_url}/job/7": "has no Actions job 7.",
        passed.html_url.replace("/acme/", "/other/"): "That is not a link to a job in acme/",
    }
    issue.comment("maintainer", "\n".join(f"!diagnose {url}" for url in answers))
    sheriff.settle()
    replies = sheriff.comments(issue)
    assert [sum(answer in reply for reply in replies) for answer in answers.values()] == [1] * 6
