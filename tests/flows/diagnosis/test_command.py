"""`!diagnose`."""

import pytest

from bot.flows.pull_checks.pasted import find_pasted_log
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


def test_on_an_issue_the_newest_pasted_log_is_read(sheriff, repo):
    issue = repo.open_issue("Red", body=f"It fails:\r\n```\r\n{failing()}```\r\nAny idea?")

    reply = sheriff.ask(issue, "!diagnose")
    assert reply.startswith(f"This is from [the pasted log]({issue.html_url}) alone")
    assert "```\nKeyError: 'twice'\n```" in reply
    assert sheriff.ask(issue, "!diagnose") == reply
    assert "NVML" in sheriff.ask(issue, f"!diagnose\n```\n{DRIVER}```")


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 7\n'
SCRIPT = '```python\nif failed:\n    print("error: it failed")\n```\n'
PROSE = "The build failed with an error.\n"


@pytest.mark.parametrize(
    ("posts", "headlines"),
    [
        ([f"{PROSE}{SCRIPT}```\n{TRACEBACK}```"], ["KeyError: 7"]),
        ([PROSE, SCRIPT, f"~~~\n{TRACEBACK}~~~"], ["KeyError: 7"]),
        ([f"<details>\n\n```\n{TRACEBACK}```\n</details>"], ["KeyError: 7"]),
        ([f"<pre>{TRACEBACK.replace('7', '&lt;7&gt;')}</pre>"], ["KeyError: <7>"]),
        ([f"{PROSE}\n{TRACEBACK}\nThanks!"], ["KeyError: 7"]),
        ([*[PROSE] * 50, f"```\n{TRACEBACK}"], ["KeyError: 7"]),
        (["```\nERROR: the frobnicator is jammed\n```"], ["ERROR: the frobnicator is jammed"]),
        ([PROSE, "", f"```\n{PASS}```"], None),
    ],
)
def test_a_pasted_log_is_told_from_prose_and_scripts(posts, headlines):
    found = find_pasted_log({str(place): text for place, text in enumerate(posts)})

    assert (found and [each.headline for each in found[1].findings]) == headlines
