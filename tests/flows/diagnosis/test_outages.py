"""Errors that a runner can cause, and so can a change."""

from tests.flows.diagnosis.ci import check, comment, failing, on_base, on_pull, propose

NO_DRIVER = failing(error="RuntimeError: Found no NVIDIA driver on your system.")
UNKNOWN = "### 1 failure of unknown origin"


def meet_no_driver(sheriff, repo, branch):
    pull = propose(repo, branch, {f"{branch}.py": ""})
    on_pull(pull, NO_DRIVER)
    sheriff.settle()
    return pull


def test_an_outage_blames_nobody_and_the_third_pull_request_is_not_told(sheriff, repo):
    on_base(repo)
    first, second, third = (meet_no_driver(sheriff, repo, name) for name in "abc")

    assert comment(sheriff, first).startswith(UNKNOWN)
    assert "a runner or the network can fail like this by itself" in comment(sheriff, second)
    assert comment(sheriff, third) is None
    assert "Unrelated changes have met the same error" in check(sheriff, third).summary


def test_pull_requests_that_share_a_commit_do_not_excuse_each_other(sheriff, repo):
    on_base(repo)
    meet_no_driver(sheriff, repo, "a")
    for name in "bc":
        repo.create_branch(name, "a")
        last = meet_no_driver(sheriff, repo, name)

    assert comment(sheriff, last).startswith(UNKNOWN)
