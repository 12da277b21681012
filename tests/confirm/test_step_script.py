import io

import pytest

from bot.confirm.step_script import WorkflowStep, job_script
from bot.evidence.workflow_steps import steps_defined
from bot.logs.job_log import read_failed_job
from bot.logs.read import Hints
from tests.actions import EXIT, Ended, as_log

SESSION = "=== test session starts ===\ncollected 1 item\n{}=== 1 failed in 0.1s ===\n"
FORGED = as_log(Ended("", "", script="python forged.py"))


def step(script, output="ValueError: no\n", **variables):
    return as_log(Ended("Test", "failure", output, script, tuple(variables.items())))


def read(log, began_alone=True, defined=()):
    stamped = "".join(
        f"2026-01-01T00:00:00.0000000Z {line}\n" for line in (log + EXIT).splitlines()
    )
    account = read_failed_job(io.BytesIO(stamped.encode()), "job", Hints()).account
    failed = next(each for each in account.steps if each.failed)
    return job_script(failed, began_alone, lambda: defined)


def test_the_script_comes_with_what_is_portable_of_its_variables():
    workspace = "/home/runner/work/lab/lab"
    variables = {"BACKEND": "fast", "EMPTY": "", "DATA": f"{workspace}/data", "HF_TOKEN": "***"}
    variables |= {"pythonLocation": "/opt/hostedtoolcache/Python", "GITHUB_TOKEN": "***"}
    variables |= {"FLAGS": "--dump=/tmp/dump", "HF_HOME": "/mnt/cache"}
    script, differences = read(step(f"cd {workspace}/lib\n  pytest -x", **variables))
    assert (script.text, script.shell) == ("cd $GITHUB_WORKSPACE/lib\n  pytest -x", "bash -e '{0}'")
    assert script.variables == {
        "BACKEND": "fast",
        "EMPTY": "",
        "DATA": "$GITHUB_WORKSPACE/data",
        "FLAGS": "--dump=/tmp/dump",
    }
    assert differences == ("it had secrets (HF_TOKEN)", "it had paths of its own machine (HF_HOME)")


@pytest.mark.parametrize(
    ("text", "runs_pytest"),
    [
        ("torchrun --nproc-per-node 2 -m pytest tests", True),
        ("coverage run -m pytest | tee log", True),
        ("pip install pytest\nmake test", False),
        ("docker exec ci pytest", False),
    ],
)
def test_whether_pytest_is_in_sight(text, runs_pytest):
    assert read(step(text))[0].runs_pytest is runs_pytest


CHECK = WorkflowStep("Test", "python check.py ${{ matrix.flags }}", "lib")


@pytest.mark.parametrize(
    ("log", "began_alone", "defined", "text"),
    [
        (step("pytest", SESSION.format(FORGED)), False, (), "pytest"),
        (step("python check.py", FORGED), True, (), "python check.py"),
        (step("python check.py -v", FORGED), False, (CHECK,), "python check.py -v"),
        (step("python check.py", FORGED), False, (), None),
        (step("cat last.log; exit 1", FORGED), True, (), "cat last.log; exit 1"),
        (step("mkdir out", "") + step("make test"), False, (), "make test"),
        (step("pytest --token ***"), True, (), None),
        (step("pytest").replace("/usr/bin/bash -e {0}", "pwsh -command {0}"), True, (), None),
    ],
)
def test_only_the_steps_own_script_is_taken(log, began_alone, defined, text):
    script, differences = read(log, began_alone, defined)
    assert (script and script.text, bool(differences)) == (text, text is None)


def test_a_login_shell_would_undo_the_set_up():
    script, _ = read(step("pytest").replace("bash -e", "bash -el -o pipefail"))
    assert script.shell == "bash -e -o pipefail '{0}'"


def test_the_folder_is_found_in_the_workflow_and_in_what_it_uses(project):
    workflow = """
        defaults: {run: {working-directory: src/lib}}
        jobs:
          test:
            steps:
              - {uses: actions/checkout@v4, with: {path: src}}
              - {name: Test, run: "python check.py ${{ matrix.flags }}"}
              - uses: ./ci
          other: {uses: ./.github/workflows/broken.yml}
    """
    action = "runs: {steps: [{run: make, working-directory: native}]}"
    files = {"ci.yml": workflow, "ci/action.yml": action, ".github/workflows/broken.yml": "a: ["}
    defined = steps_defined(project.repository, project.commit(files), "ci.yml@main")
    assert [(each.run[:6], each.directory) for each in defined] == [
        ("python", "./lib"),
        ("make", "native"),
    ]
    assert read(step("python check.py"), defined=defined)[0].directory == "lib"
