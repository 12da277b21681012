import json
import os
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from bot.errors import BadInput
from handlers.cli.confirm import confirm
from tests.confirm.projects import RIGHT, TEST, Project

pytestmark = pytest.mark.slow

LAST_COMMIT = ["--base", "HEAD~1", "--head", "HEAD"]
QUICKLY = ["--device", "cpu", "--framework", "unittest"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    monkeypatch.chdir(project.folder)
    return project


def start(*options):
    command = [sys.executable, "-m", "handlers.cli", "confirm", *LAST_COMMIT, *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_suite_finds_what_fails_and_the_checkout_stays_as_it_was(project):
    _, head = project.break_it()
    (project.folder / "lab.py").write_text("unsaved work")

    process = start(*QUICKLY, "--json")
    answer, progress = process.communicate()

    assert process.returncode == 1
    assert (
        json.loads(answer).items()
        >= {
            "verdict": "regression",
            "tests": [TEST],
            "cause": "assertion",
            "culprit": head,
            "device": "cpu",
            "runs": {"base": {"passed": 4, "failed": 0}, "head": {"passed": 0, "failed": 4}},
        }.items()
    )
    assert f"{head[:7]}  discover" in progress
    assert project.git("status", "--short", "--ignored") == "M lab.py"


def test_a_missing_device_never_gives_a_cpu_result(project):
    project.break_it()
    options = [*LAST_COMMIT, "--test", TEST, "--device", "XPU", "--framework", "cargo"]
    printed = CliRunner().invoke(confirm, options, standalone_mode=False)
    assert printed.return_value == 0
    assert printed.stdout.startswith("needs-device: only other hardware can tell\n")
    assert "No test was run: this needs xpu" in printed.stdout


def test_being_stopped_leaves_no_process_and_no_files(project, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    note = tmp_path / "pid"
    project.break_it(
        f"import os, time\nopen('{note}', 'w').write(str(os.getpid()))\ntime.sleep(60)"
    )

    process = start(*QUICKLY)
    while process.poll() is None and not (note.exists() and note.read_text()):
        time.sleep(0.05)
    process.terminate()
    process.communicate()

    assert (process.returncode, list(scratch.iterdir())) == (128 + signal.SIGTERM, [])
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.read_text()), 0)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--base", "nope"], "No commit is named 'nope'"),
        (["--base", "HEAD"], "two different commits"),
        (["--test=--pdb"], "not a test's name"),
        (["--test", ""], "not a test's name"),
        ([f"--test=t{n}" for n in range(51)], "at most 50"),
        (["--python", "no/such/python"], "There is no Python at"),
        (["--command", "run $what"], "use only"),
        (["--timeout", "nan"], "greater than 0"),
    ],
)
def test_bad_input(project, options, complaint):
    project.break_it()
    with pytest.raises(BadInput, match=complaint):
        CliRunner().invoke(confirm, [*LAST_COMMIT, *options], catch_exceptions=False)


def test_the_base_is_the_merge_base_so_a_branch_that_is_behind_is_not_blamed(project):
    project.break_it()
    project.git("switch", "--create", "docs")
    project.commit({"README.md": "Words"})
    project.git("switch", "main")
    project.commit({"lab.py": RIGHT})

    done = CliRunner().invoke(confirm, ["--base", "main", "--head", "docs", *QUICKLY, "--json"])
    assert (done.exit_code, json.loads(done.stdout)["verdict"]) == (0, "pre-existing")
