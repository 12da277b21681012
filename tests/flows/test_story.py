"""A breakage meets each of Sheriff's guards in turn, and a flaky test passes them all.

Every log comes from running the project, as do the audit, the bisection and the confirmation.
"""

import re
import subprocess
import sys

import pytest

from tests.flows.gate.guarded import MERGE_BOT, checks, gate, ignoring
from tests.flows.lab import merged, propose, sheriffs_pulls

pytestmark = pytest.mark.slow

RUNNER = "runners: [{name: cpu, device: cpu, framework: unittest, sandbox: none, jobs: test}]"
POLICY = """
diagnosis: {update_seconds: 0}
audit: {automatic: true}
gate: {enabled: true, required: ci, quiet_seconds: 0}
trunk: {action: revert}
"""
SOURCE = "def clamp(x, low, high):\n    return max(low, min(x, high))\n"
TESTS = """\
import unittest

from ops import clamp


class TestClamp(unittest.TestCase):
    def test_low(self):
        self.assertEqual(clamp(-5, 0, 9), 0)

    def test_high(self):
        self.assertEqual(clamp(12, 0, 9), 9)
"""
BROKEN_SOURCE = "def clamp(x, low, high=None):\n    return max(low, x)\n"
ONE_MORE_TEST = "\n    def {}(self):\n        self.assertEqual(clamp(3, 0, 9), 3)\n"
EVERY_THIRD_TIME = """\
import pathlib
import unittest


class TestCache(unittest.TestCase):
    def test_warm(self):
        runs = pathlib.Path({!r})
        runs.write_text(runs.read_text() + ".")
        self.assertTrue(len(runs.read_text()) % 3 != 2, "the cache was cold")
"""


class Project:
    def __init__(self, sheriff, folder):
        sheriff.configure(RUNNER)
        self.sheriff, self.folder, self.repo = sheriff, folder, sheriff.watch(POLICY)
        self.repo.commit("main", {"ops.py": SOURCE, "test_ops.py": TESTS}, "Start")

    def test(self, run):
        """Be the run's one job."""
        tree = self.folder / run.head_sha
        tree.mkdir(exist_ok=True)
        for name in self.repo.git("ls-tree", "--name-only", run.head_sha).split():
            (tree / name).write_text(self.repo.git("show", f"{run.head_sha}:{name}") + "\n")
        ran = subprocess.run([sys.executable, "-m", "unittest"], cwd=tree, capture_output=True)
        ending = f"##[error]Process completed with exit code {ran.returncode}.\n"
        log = ran.stderr.decode() + (ending if ran.returncode else "")
        job = run.add_job("test", "failure" if ran.returncode else "success", log)
        run.complete()
        self.sheriff.settle()
        return job

    def test_trunk(self):
        return self.test(self.repo.add_run("main", "ci"))

    def audit(self, pull):
        self.sheriff.settle()
        ours = [each for each in self.repo.check_runs if each.name == "Sheriff audit"]
        return next(each for each in reversed(ours) if each.head_sha == pull.head_sha)

    def told(self, thread):
        """Sheriff's comments, with links less their addresses."""
        self.sheriff.settle()
        return [re.sub(r"\]\(http[^)]*\)", "]", text) for text in self.sheriff.comments(thread)]


@pytest.fixture
def project(sheriff, tmp_path):
    project = Project(sheriff, tmp_path)
    project.repo.grant("author", "write")
    return project


def test_a_breakage_is_flagged_blocked_warned_of_and_reverted(sheriff, project):
    repo = project.repo
    assert project.test_trunk().conclusion == "success"
    change = {"ops.py": BROKEN_SOURCE, "test_ops.py": TESTS + ONE_MORE_TEST.format("test_low")}
    pull = propose(repo, "Make the upper bound optional", change)

    audit = project.audit(pull)
    assert (audit.conclusion, audit.title) == ("failure", "1 hidden test")
    assert gate(sheriff, pull) == (None, "Waiting for ci to start")

    job = project.test(pull.add_run("ci"))
    assert gate(sheriff, pull) == ("failure", "1 new failure, likely from this pull request")

    pull.comment(MERGE_BOT, ignoring(job, audit, "Sheriff"))
    diagnosis, warning = project.told(pull)
    assert diagnosis.startswith("### 1 new failure, likely from this pull request\n")
    assert warning == (
        "### This merge ignores a failure that is likely this pull request's doing\n"
        f"At {pull.head_sha[:7]}:\n\n"
        "- [ci / test]: **Test failure**, `AssertionError: 12 != 9`. "
        "The base branch does not fail like this.\n"
        "- [Sheriff audit]: 1 hidden test\n\n"
        "**Next:** stop the merge and push a fix. "
        "The [diagnosis] has the details."
    )

    before = merged(repo, "Describe the project", {"README": "Clamps.\n"})
    culprit = pull.land()
    after = merged(repo, "Add a licence", {"LICENSE": "MIT\n"})
    assert project.test_trunk().conclusion == "failure"

    [revert] = sheriffs_pulls(repo)
    assert repo.git("diff", "--name-only", "main", revert.head_sha).split() == list(change)
    assert repo.git("diff", before.landed_sha, revert.head_sha, "--", *change) == ""
    same, too_late, proof = project.told(pull)
    assert same == diagnosis
    assert too_late.endswith(
        "**It has landed.** Unless a fix or a revert is on its way, "
        "comment `!revert -m REASON -c ignoredsignal`. The [diagnosis] has the details."
    )
    assert proof.startswith(
        "### This pull request breaks `test_ops.TestClamp.test_high` on `main`\n"
        f"It landed as [{culprit[:7]}]. Sheriff has opened #{revert.number} to revert it."
    )
    counts = "2/2 runs fail at the culprit, and 4/4 pass at its parent."
    assert f"\n\nBisected 3 commits on a CPU. {counts} 1 of the 2 hunks fails by itself" in proof
    assert "**The guilty lines:** [ops.py:1-2]" in proof
    assert project.told(before) == project.told(after) == []


def test_a_flaky_test_passes_the_gate_and_nobody_is_blamed(sheriff, project, tmp_path):
    repo, runs = project.repo, tmp_path / "runs"
    runs.write_text("")  # the next run passes; after ".", it fails
    repo.commit("main", {"test_cache.py": EVERY_THIRD_TIME.format(str(runs))}, "Test the cache")
    assert project.test_trunk().conclusion == "success"
    bystander = merged(repo, "Describe the project", {"README": "Clamps.\n"})
    flake = project.test_trunk()
    assert len(runs.read_text()) > 2  # Sheriff has run the test for itself
    flake.run.rerun()
    runs.write_text("")
    assert (flake.conclusion, project.test(flake.run).conclusion) == ("failure", "success")

    change = {"test_ops.py": TESTS + ONE_MORE_TEST.format("test_within")}
    pull = propose(repo, "Test a value within the bounds", change)
    assert project.audit(pull).conclusion == "success"

    runs.write_text(".")
    job = project.test(pull.add_run("ci"))
    verdict = "Clear to merge: 1 failed job, not this pull request's doing"
    assert gate(sheriff, pull) == ("success", verdict)
    excuse = "- **Flaky:** `AssertionError: False is not true : the cache was cold`"
    assert excuse in checks(sheriff, repo, pull.head_sha)[-1].summary

    pull.comment(MERGE_BOT, ignoring(job))
    sheriff.settle()
    pull.land()
    runs.write_text(".")
    assert project.test_trunk().conclusion == "failure"

    assert project.told(bystander) == project.told(pull) == []
    assert sheriffs_pulls(repo) == []
    assert repo.issues == []
