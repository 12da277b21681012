"""The real processes: as the demo starts them, as the Procfile does, and from a wheel."""

import json
import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import sysconfig
import threading
import time
import venv
from pathlib import Path

import pytest

from tests import demo
from tests.fake_github import FakeGitHub
from tests.flows.lab import RELEASE, merged, sheriffs_pulls, with_release
from tests.harness import MAINTAINER
from tests.processes import BIN, running, serving, settings, wait_for

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
CONFIG = "repositories: [acme/lab]"


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as github:
        yield github
        assert github.violations == []


@pytest.fixture
def pr(github):
    repo = with_release(github.create_repository("acme/lab"))
    repo.grant(MAINTAINER, "write")
    return merged(repo, "Add a", {"a": "a\n"})


def test_the_demo_plays_every_story(capsys):
    demo.main()
    played = capsys.readouterr().out
    assert "AssertionError: Redefinition of test test_" in played
    assert "**Test-name collision**, confirmed on " in played
    assert "Done. GitHub was a local stand-in, and the tests ran on " in played


def test_the_procfiles_processes_work_apart_and_a_killed_workers_job_is_adopted(
    github, pr, tmp_path
):
    lines = (line.partition(": ") for line in (ROOT / "Procfile").read_text().splitlines())
    process = {name: shlex.split(command) for name, _, command in lines}
    env = settings(github, tmp_path, CONFIG) | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    subprocess.run(process["release"], env=env, cwd=tmp_path, check=True, capture_output=True)
    with serving(github, process["web"], env, tmp_path):
        pr.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
        assert (github.deliveries[-1].status, len(pr.comments)) == (202, 1)

        with running(process["worker"], env, tmp_path) as doomed:
            # It dies once the pull request is open, and before it has said so.
            kill = github.fail(
                "PATCH",
                "/pulls/1",
                500,
                1,
                when=lambda: os.killpg(doomed.pid, signal.SIGKILL) or True,
            )
            wait_for(lambda: kill.hits, "the first worker")
        with sqlite3.connect(tmp_path / "data" / "sheriff.db") as database:
            database.execute("UPDATE workers SET alive_until = 0")  # as after half a minute

        with running(process["worker"], env, tmp_path) as worker:
            wait_for(lambda: len(pr.comments) == 2, "the reply")
        assert worker.returncode == 0
    assert pr.comments[1].body.startswith("Created branch ")
    assert len(sheriffs_pulls(pr.repo)) == pr.body.count("Cherry-picked to") == 1


def test_ctrl_c_hands_a_running_job_to_the_next_server(github, pr, tmp_path):
    env, serve = (
        settings(github, tmp_path, CONFIG),
        [BIN / "sheriff", "serve", "--host", "127.0.0.1"],
    )
    stuck, freed = threading.Event(), threading.Event()
    github.fail("GET", "/collaborators/", 500, when=lambda: stuck.set() or not freed.wait(120))
    with serving(github, serve, env, tmp_path) as server:
        pr.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
        wait_for(stuck.is_set, "the job")
        os.killpg(server.pid, signal.SIGINT)
        assert server.wait() == 0
    freed.set()
    with sqlite3.connect(tmp_path / "data" / "sheriff.db") as database:
        ((alive_until,),) = database.execute("SELECT alive_until FROM workers")
    assert alive_until <= time.time() + 1


def test_a_wheel_serves_diagnoses_and_picks_outside_the_checkout(github, pr, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    home, (wheel,) = tmp_path / "venv", tmp_path.glob("*.whl")
    venv.create(home)
    run(sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps", wheel)
    # It borrows the libraries; their folder's .pth files, which lead to the checkout, aren't read.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    sheriff = home / "bin/sheriff"

    (tmp_path / "job.log").write_text("ModuleNotFoundError: No module named 'lab'\n")
    report = json.loads(run(sheriff, "diagnose", "job.log", "--json"))
    assert report["findings"][0]["cause"] == "import-error"
    picked = run(
        sheriff, "pick", "main", "--onto", RELEASE, "--repo", pr.repo.git_dir, "--dry-run", "--json"
    )
    assert json.loads(picked)["results"][0]["outcome"] == "picked"

    # As a machine account this time.
    pr.repo.grant("robot", "write")
    env = settings(github, tmp_path, CONFIG) | {"GITHUB_TOKEN": github.personal_token("robot")}
    del env["GITHUB_APP_ID"], env["GITHUB_PRIVATE_KEY"]
    with serving(github, [sheriff, "serve", "--host", "127.0.0.1"], env, tmp_path) as server:
        pr.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
        wait_for(lambda: len(pr.comments) == 2, "the reply")
    assert (pr.comments[1].author, pr.comments[1].body[:14]) == ("robot", "Created branch")
    assert server.returncode == 0


def test_the_server_refuses_to_start_on_a_mistake_in_its_config(github, tmp_path):
    env = settings(github, tmp_path, "repositories: {acme/lab: {snyc: {}}}")
    done = subprocess.run(
        [BIN / "sheriff", "serve", "--host", "127.0.0.1"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr == (
        f"sheriff: {tmp_path}/config.yaml: repositories.acme/lab: "
        "unknown key 'snyc'; did you mean 'sync'?\n"
    )
