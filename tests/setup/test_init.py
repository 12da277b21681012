"""`sheriff init`."""

import subprocess

import pytest
import yaml
from click.testing import CliRunner

from bot.serverless.settings import parse_settings
from bot.setup.init.checkout import Checkout
from handlers.cli.init import init

WORKFLOWS = {
    "cpp.yml": "name: C++ tests\non:\n  pull_request:\n",
    "lint.yaml": "on: [push]\n",
    "label.yml": "name: Label\non: pull_request_target\n",
    "publish.yml": "name: Publish\non: {push: {tags: ['v*']}}\n",
    "torn.yml": "name: [",
}


@pytest.fixture
def checkout(tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "--quiet", "--initial-branch=master"], check=True)
    subprocess.run([*git, "commit", "--quiet", "--allow-empty", "-m", "Start"], check=True)
    for ref in ("remotes/origin/release/2.9", "remotes/origin/release/2.10", "heads/relax-1e-3"):
        subprocess.run([*git, "update-ref", f"refs/{ref}", "HEAD"], check=True)
    (tmp_path / ".github/workflows").mkdir(parents=True)
    for name, text in WORKFLOWS.items():
        (tmp_path / ".github/workflows" / name).write_text(text)
    return tmp_path


def run(folder, *options, typed=""):
    arguments = ["--repo", folder, "--action", "acme/sheriff@v1", *options]
    return CliRunner().invoke(
        init, arguments, input=typed, standalone_mode=False, catch_exceptions=False
    )


def test_it_follows_the_checkouts_workflows_and_branches(checkout):
    said = run(checkout / ".github").output
    triggers = yaml.safe_load((checkout / ".github/workflows/sheriff.yml").read_text())[True]
    assert triggers["workflow_run"]["workflows"] == [r"C\+\+ tests", ".github/workflows/lint.yaml"]
    assert triggers["push"] == {"branches": ["master"]}
    assert "Picks onto   release/*\n" in said
    assert "torn.yml, which is not valid YAML" in said
    assert "can't push a change to .github/workflows" in said

    text = (checkout / ".github/sheriff.yaml").read_text()
    assert parse_settings(text.encode(), "").sync == {}
    examples = text.replace("# sync", "sync").replace("# conf", "conf").replace("#  ", " ")
    assert list(parse_settings(examples.encode(), "").sync) == ["release/2.10"]


@pytest.mark.parametrize(
    ("options", "typed", "is_kept"),
    [((), "", True), ((), "n\n", True), ((), "Y\n", False), (("--force",), "", False)],
)
def test_it_overwrites_nothing_without_asking(checkout, options, typed, is_kept):
    run(checkout)
    (settings := checkout / ".github/sheriff.yaml").write_text("cherry_pick: {label: to/$target}")
    done = run(checkout, *options, typed=typed)
    workflow = (checkout / ".github/workflows/sheriff.yml").read_text()
    assert ("label.name, 'to/')" not in workflow, done.return_value) == (is_kept, is_kept)
    assert settings.read_text() == "cherry_pick: {label: to/$target}"


@pytest.mark.parametrize(
    ("branches", "globs"),
    [
        (("release/2.7", "release/2.8", "rel-1.20.0"), ["release/*", "rel-*"]),
        (("v0.4.x", "r2.16", "3.12", "stable"), ["v[0-9]*", "r[0-9]*", "[0-9]*.*", "stable"]),
    ],
)
def test_targets_cover_later_releases_too(tmp_path, branches, globs):
    assert Checkout(tmp_path, "main", branches, (), ()).targets == globs
