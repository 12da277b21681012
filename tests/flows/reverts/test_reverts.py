import pytest

from tests.flows.confirmation.lab import BAD, GOOD, LOG, TEST, Lab, local, report
from tests.flows.reverts.autorevert import (
    AUTOREVERT,
    merge_ignoring,
    revert_comment,
    revert_message,
)
from tests.harness import STRANGER

pytestmark = pytest.mark.slow

NO_RUNNER = "runners: []"
TRACEBACK = f"""\
=================================== FAILURES ===================================
____________________________ TestScale.test_double _____________________________
test_scale.py:8: in test_double
    self.assertEqual(double(3), 6)
E   AssertionError: 5 != 6
{LOG}"""


class Landed(Lab):
    """A merge bot has landed the pull request, and a job of trunk has failed on it."""

    def __init__(self, sheriff, config, files=None, log=TRACEBACK, before_merge=lambda lab: None):
        super().__init__(sheriff, config, files=files, broken=False)
        self.pr = self.propose()
        before_merge(self)
        self.sha = self.pr.land()
        self.job = self.repo.add_run(self.sha).add_job("test", log=log)

    def autorevert(self, by=AUTOREVERT, text=None):
        self.pr.comment(by, text or revert_comment(self.job))
        return self.diagnosis()

    def push_revert(self):
        self.repo.commit("main", GOOD, revert_message(self.pr, self.sha), "pytorchmergebot")
        self.pr.reopen()
        return self.diagnosis()

    def diagnosis(self):
        self.sheriff.settle()
        found = [c for c in self.sheriff.comments(self.pr) if "revert" in c.partition("\n")[0]]
        assert len(found) <= 1
        return found[0] if found else None


def test_an_autorevert_gets_one_comment_that_ends_in_proof(sheriff):
    def fail_on_the_pull_request(lab):
        lab.ignored = report(lab.pr.add_run(), log=TRACEBACK)
        lab.pr.comment("pytorchmergebot", merge_ignoring(lab.ignored))

    lab = Landed(sheriff, local(), before_merge=fail_on_the_pull_request)
    comment = lab.autorevert()
    assert comment.partition("\n\n<details>")[0] == (
        f"### The revert is legitimate: this PR breaks `{TEST}`\n"
        f"**Test failure**, confirmed on a CPU: 4/4 runs fail at `{lab.sha[:7]}`, 4/4 pass at its parent.\n"
        "```\nAssertionError: 5 != 6\n```\n"
        f"**The guilty line:** [scale.py:2]({lab.repo.html_url}/blob/{lab.sha}/scale.py#L2-L2)\n\n"
        "**Fix:** Fix the code, or update the test if the change in behaviour is intended.\n\n"
        f"The same failure was on the PR, in [pull / test]({lab.ignored.html_url}), "
        "and `merge -i` ignored it."
    )
    assert lab.pr.comments[-1].history[0].startswith("### Checking this revert")
    assert lab.push_revert() == comment


def test_a_revert_is_not_legitimate_if_the_parent_fails_in_the_same_way(sheriff):
    lab = Landed(sheriff, local(), files={"scale.py": BAD["scale.py"] + "# already\n"})
    comment = lab.autorevert()
    assert comment.startswith(
        f"### The revert is not legitimate: `{TEST}` fails without this PR too"
    )
    assert "7/7 fail at its parent" in comment
    assert "Look at" not in comment


@pytest.mark.parametrize(
    ("at_parent", "heading"),
    [
        (None, "unproven: Sheriff can neither blame this PR nor clear it"),
        (("success", ""), f"legitimate, from the logs alone: this PR breaks `{TEST}`"),
        (("failure", TRACEBACK), f"not legitimate: `{TEST}` fails without this PR too"),
        (("failure", TRACEBACK.replace("AssertionError: 5 != 6", "KeyError: 3")), "unproven"),
    ],
    ids=["no run", "passed", "same failure", "another failure"],
)
def test_with_no_runner_the_parents_ci_speaks(sheriff, at_parent, heading):
    lab = Landed(sheriff, NO_RUNNER)
    if at_parent:
        lab.repo.add_run(lab.good).add_job("test", *at_parent)
    comment = lab.autorevert()
    assert comment.startswith(f"### The revert is {heading}")
    assert "Sheriff ran nothing, as no runner stands in for this job." in comment


def test_an_expired_log_proves_nothing(sheriff):
    lab = Landed(sheriff, local())
    lab.job.expire_log()
    assert lab.autorevert() == (
        "### The revert is unproven: Sheriff can neither blame this PR nor clear it\n\n"
        f"- [trunk / test]({lab.job.html_url}) failed. Its log has expired. Re-run the job to get a new one."
    )


def test_a_comment_with_no_links_sends_sheriff_to_the_landed_commits_jobs(sheriff):
    lab = Landed(sheriff, NO_RUNNER)
    comment = lab.autorevert(text='@pytorchbot revert -m "Red" -c autorevert\r\n\r\n- trunk')
    assert "AssertionError: 5 != 6" in comment
    assert comment.endswith("It may have had another reason.")


def test_only_a_trusted_accounts_own_words_count(sheriff):
    lab = Landed(sheriff, NO_RUNNER)
    for login in (STRANGER, "pytorch-auto-revert"):
        assert lab.autorevert(by=login) is None
    assert lab.autorevert(text=f"> {revert_comment(lab.job)}") is None


def test_a_link_to_another_repositorys_job_is_not_followed(sheriff):
    lab = Landed(sheriff, NO_RUNNER)
    other = Landed(sheriff, NO_RUNNER, log="RuntimeError: from elsewhere\n")
    assert "elsewhere" not in lab.autorevert(text=revert_comment(other.job))


def test_a_revert_commit_is_answered_too_unless_ci_was_green(sheriff):
    lab = Landed(sheriff, NO_RUNNER)
    assert "AssertionError: 5 != 6" in lab.push_revert()

    green = Lab(sheriff, NO_RUNNER, broken=False)
    pr = green.propose()
    green.repo.commit("main", GOOD, revert_message(pr, pr.land()))
    sheriff.settle()
    assert sheriff.comments(pr) == []


def test_a_pull_request_that_never_landed_is_not_run(sheriff):
    lab = Lab(sheriff, local(), broken=False)
    pr = lab.propose(fork=True)
    job = pr.add_run().add_job("test", log=LOG)
    sheriff.settle()
    assert sheriff.ask(pr, revert_comment(job), by=AUTOREVERT).startswith(
        "### The revert is unproven\nSheriff can't find the commit that this landed as."
    )


def test_a_namesake_in_another_workflow_does_not_speak_for_the_parent(sheriff):
    lab = Landed(sheriff, NO_RUNNER)
    lab.repo.add_run(lab.pr.base_sha, "docs").add_job("test", log=TRACEBACK)
    assert lab.autorevert().startswith("### The revert is unproven")


def test_the_failure_that_the_merge_ignored_is_found_in_another_job_too(sheriff):
    def fail_on_the_pull_request(lab):
        lab.ignored = report(lab.pr.add_run(), log=TRACEBACK, name="test (sm86)")
        lab.pr.comment("pytorchmergebot", merge_ignoring(lab.ignored))

    lab = Landed(sheriff, NO_RUNNER, before_merge=fail_on_the_pull_request)
    assert f"({lab.ignored.html_url}), and `merge -i` ignored it." in lab.autorevert()
