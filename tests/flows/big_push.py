"""One push with hundreds of jobs, which end one at a time."""

import random
from collections import Counter
from unittest.mock import patch

from tests.harness import AUTHOR

POLICY = "{diagnosis: {update_seconds: 0}, gate: {enabled: true, quiet_seconds: 0}, trunk: {}}"
_PASSED = "===== 3 passed in 0.10s =====\n"
_FAILED = """=================================== FAILURES ===================================
__________________________________ test_scale __________________________________
E       assert 6 == 4
=========================== short test summary info ============================
FAILED test_ops.py::test_scale - assert 6 == 4
========================= 1 failed, 2 passed in 0.10s ==========================
##[error]Process completed with exit code 1.
"""


def push(sheriff, workflows, jobs_each, to_trunk=False, policy=POLICY):
    """One job in 16 fails, and Sheriff looks after every event. Gives the repo and its calls."""
    repo = sheriff.watch(policy)
    repo.commit("main", {"ops.py": "factor = 2\n"}, "Start")
    names = [
        (f"wf{w}", f"linux-{w}-{j} / test") for w in range(workflows) for j in range(jobs_each)
    ]
    left = Counter(workflow for workflow, _ in names)
    with patch.object(repo, "emit"):
        runs = {workflow: repo.add_run("main", workflow, branch="main") for workflow in left}
        for workflow, name in names:
            runs[workflow].add_job(name, "success", _PASSED)
        for run in runs.values():
            run.complete()
    sheriff.settle()

    start, change = len(sheriff.github.requests), {"ops.py": "factor = 3\n"}
    repo.commit("main" if to_trunk else "change", change, "Change it", AUTHOR)
    pull = None if to_trunk else repo.open_pull("Change it", "change", author=AUTHOR)
    runs = {w: pull.add_run(w) if pull else repo.add_run("main", w, branch="main") for w in left}
    with patch.object(repo, "emit"):  # jobs that start or pass cause no call, and are slow to send
        jobs = {(workflow, name): runs[workflow].add_job(name, None) for workflow, name in names}
    random.Random(1).shuffle(names)
    for number, (workflow, name) in enumerate(names):
        if fails := number % 16 == 0:
            jobs[workflow, name].finish("failure", _FAILED)
        else:
            with patch.object(repo, "emit"):
                jobs[workflow, name].finish("success", _PASSED)
        left[workflow] -= 1
        if not left[workflow]:
            runs[workflow].complete()
        if fails or not left[workflow]:
            sheriff.settle(900)
    return repo, sheriff.github.requests[start:]
