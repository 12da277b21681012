import json
import subprocess

import pytest
from click.testing import CliRunner

from bot.errors import BadInput
from handlers.cli.fix import fix
from tests.confirm.projects import TEST, Project
from tests.model_server import edit

OPTIONS = ["--base", "HEAD~1", "--head", "HEAD", "--device", "cpu", "--framework", "unittest"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "project")
    monkeypatch.chdir(project.folder)
    monkeypatch.delenv("SHERIFF_CONFIG", raising=False)
    return project


@pytest.mark.slow
def test_it_prints_a_patch_and_ignores_the_projects_own_config(project, model_server):
    project.break_it()
    (project.folder / "config.yaml").write_text(model_server.config())
    result = CliRunner().invoke(fix, OPTIONS, standalone_mode=False)
    assert (result.return_value, model_server.questions) == (0, [])
    assert "4/4 runs fail at head, and 4/4 pass with the patch, on CPU." in result.stderr
    subprocess.run(["git", "apply"], input=result.stdout_bytes, check=True)
    assert project.git("diff", "HEAD~1") == ""


@pytest.mark.slow
def test_a_models_patch_as_json_and_its_key_reaches_no_test(project, model_server, tmp_path):
    project.break_it("import os\ndef answer(): return 41\n")
    model_server.answers = [edit("lab.py", "41", "42 + len(os.getenv('SHERIFF_MODEL_KEY', ''))")]
    (config := tmp_path / "sheriff.yaml").write_text(model_server.config())
    env = {"SHERIFF_CONFIG": str(config), "SHERIFF_MODEL_KEY": "our-key"}
    result = CliRunner(env=env).invoke(fix, [*OPTIONS, "--json"], standalone_mode=False)
    report = json.loads(result.stdout)
    assert (report["source"], report["tests"], model_server.keys) == (
        "model",
        [TEST],
        ["Bearer our-key"],
    )
    assert report["runs"] == {
        "head": {"passed": 0, "failed": 4},
        "patched": {"passed": 4, "failed": 0},
    }


def test_with_no_patch_it_exits_1_and_says_why(project):
    project.break_it()
    options = [*OPTIONS, "--test", TEST, "--setup", "exit 3", "--json"]
    result = CliRunner().invoke(fix, options, standalone_mode=False)
    report = json.loads(result.stdout)
    assert (result.return_value, report["patch"], report["source"]) == (1, None, None)
    assert report["reasons"][0].startswith("The set-up exited")


def test_other_test_tools_are_refused(project):
    project.break_it()
    result = CliRunner().invoke(fix, [*OPTIONS[:4], "--framework", "cargo"])
    assert isinstance(result.exception, BadInput)
