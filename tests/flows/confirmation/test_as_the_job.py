"""On a runner, `!confirm` does what the job did. Every log here comes of a real run."""

import pytest

from tests.actions import Step, execute, report
from tests.flows.lab import propose

pytestmark = pytest.mark.slow

RUNNER = "runners: [{name: cpu, jobs: '*nightly*', device: cpu, framework: pytest, sandbox: none, env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1}}]"
OPS = "import os\n\ndef scale(x):\n    return x * ({} if os.environ.get('FAST') else 2)\n"
TEST = "from ops import scale\n\ndef test_scale():\n    assert scale(2) == 4\n"
PROJECT = {"ops.py": OPS.format(2), "test_ops.py": TEST, "test_b.py": "def test_b(): pass\n"}
BAD = {"ops.py": OPS.format(3)}
CONFIRMED = "### Confirmed: this pull request breaks "


def confirm(sheriff, step, base=PROJECT, change=BAD, runner=RUNNER, **in_ci):
    sheriff.configure(runner)
    repo = sheriff.watch("diagnosis: {automatic: false}")
    repo.commit("main", base)
    pull = propose(repo, "A change", change)
    run = pull.add_run("ci")
    report(run, "test (Nightly)", execute(base | change, [step], **in_ci))
    run.complete()
    sheriff.settle()
    return pull, sheriff.ask(pull, "!confirm")


def test_its_variables_options_and_several_calls_are_kept_and_the_lines_are_annotated(sheriff):
    script = (
        "pip install --help > /dev/null\npytest test_b.py\nPYTHONPATH=. pytest -x -k scale | cat"
    )
    step = Step("Test", f"set -o pipefail\n{script}", variables=(("FAST", "1"),))
    pull, reply = confirm(sheriff, step)
    assert reply.startswith(f"{CONFIRMED}`test_ops.py::test_scale`")
    assert "**The guilty line:** [ops.py:4](" in reply
    (check,) = (each for each in pull.repo.check_runs if each.name == "Sheriff / guilty lines")
    assert [(each["path"], each["start_line"]) for each in check.annotations] == [("ops.py", 4)]


def test_a_makefiles_variable_is_reached_once_the_test_alone_has_passed(sheriff):
    base = PROJECT | {"Makefile": "test:\n\tFAST=1 python -m pytest\n"}
    assert confirm(sheriff, Step("Test", "make test"), base)[1].startswith(CONFIRMED)


def test_a_script_that_names_no_test_stands_for_one(sheriff):
    check = "from ops import scale\nif __name__ == '__main__':\n    assert scale(2) == 4, 'the loss differs'\n"
    step = Step("Compare", "FAST=1 python compare.py --steps=1")
    _, reply = confirm(sheriff, step, PROJECT | {"compare.py": check})
    assert reply.startswith(f"{CONFIRMED}`python compare.py --steps=1`")


def test_passes_without_the_jobs_secret_clear_nobody(sheriff):
    step = Step("Test", "pytest", variables=(("FAST", "***"),))
    _, reply = confirm(sheriff, step)
    assert reply.startswith("### Not reproduced, which clears nobody")
    assert "it had secrets (FAST)" in reply


def test_two_ranks_under_torchrun(sheriff):
    test = """\
import torch
import torch.distributed as dist
from ops import OPERATION

def test_sum():
    dist.init_process_group("gloo")
    value = torch.tensor(1 + dist.get_rank())
    dist.all_reduce(value, getattr(dist.ReduceOp, OPERATION))
    rank = dist.get_rank()
    dist.destroy_process_group()
    assert rank == 0 or value.item() == 3
"""
    base = {"ops.py": "OPERATION = 'SUM'\n", "test_dist.py": test}
    launch = "torchrun --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    step = Step("Test", f"GLOO_SOCKET_IFNAME=lo {launch} --nproc-per-node 2 -m pytest test_dist.py")
    _, reply = confirm(sheriff, step, base, {"ops.py": "OPERATION = 'MAX'\n"})
    assert reply.startswith(f"{CONFIRMED}`test_dist.py::test_sum`")
    assert "The runs used the job's own script." in reply


@pytest.mark.parametrize("limit", ["workflows: nightly.yml", "repositories: other/*"])
def test_a_runner_that_is_kept_for_others_leaves_the_job_to_reruns(sheriff, limit):
    runner = RUNNER.replace("device:", f"{limit}, device:")
    _, reply = confirm(sheriff, Step("Test", "FAST=1 pytest"), runner=runner)
    assert reply.startswith("**Re-running**")
