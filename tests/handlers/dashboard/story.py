"""A busy morning in a tiny project, held with the real Sheriff on the local GitHub.

The tests, the bisection and the confirmation really run, on the CPU. The jobs only bear GPUs' names.
"""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.actions import EXIT
from tests.flows.diagnosis.ci import DRIVER
from tests.flows.lab import revert_on
from tests.harness import MAINTAINER

CONFIG = """
dashboard: {public: true}
runners: [{name: lab, device: cpu, framework: unittest, sandbox: none, jobs: "test*"}]
"""
POLICY = """
trunk: {action: revert}
diagnosis: {update_seconds: 0}
sync: {release/2.8: {frozen: true}}
"""
TEST = "test_ops.py::TestNorm::test_layer_norm_matches_the_reference_on_noncontiguous_input_cuda_float16"
OPS = """\
def layer_norm(row, eps=1e-5):
    mean = sum(row) / len(row)
    variance = sum((x - mean) ** 2 for x in row) / {}
    return [(x - mean) / (variance + eps) ** 0.5 for x in row]
"""
TESTS = f"""\
import os
import unittest

from ops import layer_norm


class TestNorm(unittest.TestCase):
    def {TEST.rpartition("::")[2]}(self):
        row = [1.0, 0.0, 2.0, 0.0, 3.0][::2]
        result = layer_norm(row)
        self.assertAlmostEqual(result[2], 1.2247, places=3)

    def test_workspace_is_released_cuda(self):
        leaked = int(os.environ.get("LEAKED_BYTES", 0))
        self.assertEqual(leaked, 0)
"""
GOOD, BAD = OPS.format("len(row)"), OPS.format("(len(row) - 1)")
A100, H100, ROCM = "test (cuda, a100)", "test (cuda, h100)", "test (rocm, mi300)"
JOBS = ("build (cuda)", "build (rocm)", "test (cpu)", A100, H100, ROCM, "docs", "lint")


@cache
def pytest_log(ops, leaked=0):
    with TemporaryDirectory() as folder:
        Path(folder, "ops.py").write_text(ops)
        Path(folder, "test_ops.py").write_text(TESTS)
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "LEAKED_BYTES": str(leaked)}
        command = [sys.executable, "-m", "pytest", "-v", "--no-header"]
        ran = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return ran.stdout + (EXIT if ran.returncode else "")


class Story:
    def __init__(self, sheriff):
        sheriff.configure(CONFIG)
        self.sheriff, self.repo = sheriff, sheriff.watch(POLICY)
        files = {"ops.py": GOOD, "test_ops.py": TESTS, "tiles.py": "TILE = 16\n"}
        self.repo.commit("main", files, "Add layer_norm", MAINTAINER)
        for branch in ("release/2.8", "release/2.9"):
            self.repo.create_branch(branch)
        self.ci()
        self.ci(run=self.repo.add_run("release/2.8", "ci", branch="release/2.8"))

    def tell(self):
        self.land("Pin the toolkit in the wheel's image", "packager", run_ci=True)
        self.flake()
        self.unreproduced()
        self.backports()
        self.break_trunk()
        return self

    def propose(self, title, author, files=None):
        topic = f"topic-{len(self.repo.numbered)}"
        self.repo.commit(topic, files or {topic: f"{title}\n"}, title, author)
        return self.repo.open_pull(title, topic, author=author)

    def land(self, title, author, files=None, run_ci=False):
        pull = self.propose(title, author, files)
        pull.merge()
        if run_ci:
            self.ci({"docs": None})
        return pull

    def ci(self, odd=None, run=None, jobs=JOBS, ends=True):
        """`odd` gives a job another log than its own, or None to skip it."""
        run = run or self.repo.add_run("main", "ci")
        tested = pytest_log(self.repo.git("show", f"{run.head_sha}:ops.py") + "\n")
        for name in jobs:
            log = (odd or {}).get(name, tested if name.startswith("test") else "ok\n")
            result = "skipped" if log is None else "failure" if log.endswith(EXIT) else "success"
            run.add_job(name, result, log)
        if ends:
            run.complete()
        self.sheriff.settle()
        return run

    def flake(self):
        self.land("Cache the workspace between calls", "kernel-dev")
        run = self.ci({H100: pytest_log(GOOD, leaked=512), "docs": None})
        run.rerun(failed_only=True)
        self.ci(run=run, jobs=[H100])
        self.land("Say how to build from source", "docs-dev")
        self.ci({ROCM: DRIVER})

    def unreproduced(self):
        self.innocent = self.propose("Rename the tile constants", "compiler-dev")
        run = self.innocent.add_run("ci")
        self.ci({"test (cpu)": pytest_log(GOOD, leaked=4096)}, run=run)
        self.sheriff.ask(self.innocent, "!confirm")

    def backports(self):
        def pick(pull, onto="release/2.9"):
            self.sheriff.ask(pull, f"!cherry-pick --onto {onto}")
            return self.repo.pulls[-1]

        fix = self.land("Fix an overflow in the index math", "kernel-dev", run_ci=True)
        pick(fix, "release/*").merge()
        risky = pick(
            self.land("Fuse the bias into the matmul", "compiler-dev", {"fuse": "on\n"}, True)
        )
        revert_on(self.repo, "release/2.9", risky.merge(), {"fuse": None})
        self.repo.commit(
            "release/2.9", {"tiles.py": "TILE = 8\n"}, "Keep the small tile", MAINTAINER
        )
        marked = pick(
            self.land("Use a larger tile", "kernel-dev", {"tiles.py": "TILE = 32\n"}, True)
        )
        marked.set_draft(False)
        marked.merge()
        self.sheriff.settle()

    def break_trunk(self):
        """CI skips the culprit's own commit, as a busy project's may."""
        self.culprit = self.land(
            "Use the unbiased variance in layer_norm", "kernel-dev", {"ops.py": BAD}
        )
        self.bystander = self.land("Fix a typo in the tutorial", "docs-dev")
        self.ci()
        self.revert = self.repo.pulls[-1]
        self.land("Bump the version to 2.10", "packager")
        self.ci(jobs=JOBS[:4] + JOBS[-1:], ends=False)
