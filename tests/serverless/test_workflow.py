"""The files that `sheriff init` writes and action.yml, executed by the local GitHub."""

import os
import re
import shutil
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest
import yaml

from bot.setup.init.checkout import Checkout
from bot.setup.init.files import WORKFLOW, files_for
from tests.fake_github.actions import events
from tests.flows.confirmation.lab import BAD, PROJECT, TEST
from tests.flows.confirmation.test_reruns import GREEN, RED
from tests.flows.lab import RELEASE, merged, propose
from tests.harness import MAINTAINER, visible
from tests.serverless.harness import SETTINGS

ROOT = Path(__file__).parents[2]
ACTION = "acme/sheriff"
SERVER_ONLY = {"dbos", "flask", "gunicorn", "prometheus-client", "rich"}
BOT = "github-actions[bot]"


def workflow(as_app=False, workflows=("ci",)):
    checkout = Checkout(Path("nowhere"), "main", (RELEASE,), workflows, ())
    return files_for(checkout, f"{ACTION}@v1", as_app)[WORKFLOW]


class Adopted:
    """A repository with the workflow, whose runners have no network and no server's packages."""

    def __init__(self, github, folder, settings="", as_app=False):
        self.github, self.repo = github, github.create_repository(f"acme/{folder.name}")
        github.composite_actions[ACTION] = ROOT
        for name in SERVER_ONLY | {"torch"}:
            (folder / f"{name.replace('-', '_')}.py").write_text("raise ImportError('Not here')\n")
        self.repo.runner_environment = {
            "PYTHONPATH": os.pathsep.join([str(folder), sysconfig.get_path("purelib")]),
            "PIP_NO_INDEX": "1",
            "no_proxy": "127.0.0.1,localhost",
        }
        self.repo.secrets["SHERIFF_PRIVATE_KEY"] = github.private_key
        self.repo.grant(MAINTAINER, "write")
        self.repo.commit("main", PROJECT | {str(WORKFLOW): workflow(as_app), SETTINGS: settings})
        self.repo.create_branch(RELEASE)
        self.skip()

    def skip(self):
        self.github.settle()
        self._taken = len(self.github.deliveries)

    def started(self):
        """The runs that the events since the last call give to a runner."""
        self.github.settle()
        pending, self._taken = self.github.deliveries[self._taken :], len(self.github.deliveries)
        runs = (
            events.start(self.repo, str(WORKFLOW), each.event, each.payload) for each in pending
        )
        return [run for run in runs if run and run.jobs[0].conclusion != "skipped"]

    def settle(self):
        while runs := self.started():
            for run in runs:
                self.execute(run)

    def sweep(self):
        self.execute(events.start(self.repo, str(WORKFLOW), "schedule", {}))

    def execute(self, run):
        run.execute()
        assert run.conclusion == "success", run.jobs[0].log.decode()


@pytest.fixture
def adopt(unhosted_github, tmp_path):
    yield lambda *settings, **options: Adopted(unhosted_github, tmp_path, *settings, **options)
    assert unhosted_github.violations == []


def end(run, log):
    run.add_job("test", "success" if log is GREEN else "failure", log)
    run.complete()


def said(thread, login=BOT):
    return [visible(each) for each in thread.comments if each.author == login]


@pytest.mark.slow
def test_a_pick_and_a_sync_with_the_workflows_own_token(adopt):
    lab = adopt(f"sync: {{{RELEASE}: {{schedule: 0 6 * * *}}}}")
    fix = merged(lab.repo, "Add a table", {"table": "1\n"})
    risky = merged(lab.repo, "Change CI", {".github/workflows/ci.yml": "name: ci\n"})
    lab.repo.commit("main", {".github/workflows/ci.yml": "name: CI\n"})
    lab.repo.delete_branch(risky.head_ref)
    lab.skip()
    fix.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
    lab.settle()
    [pick] = [each for each in lab.repo.pulls if each.author == BOT]
    assert pick.html_url in said(fix)[0]

    risky.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
    lab.skip()
    lab.sweep()
    assert "a workflow's own token may never push" in said(risky)[0]
    assert [(each.title, each.author) for each in lab.repo.issues] == [(f"Sync of {RELEASE}", BOT)]


@pytest.mark.slow
def test_a_forks_failure_is_diagnosed_and_confirmed_with_an_apps_token(adopt):
    lab = adopt("confirmation: {rerun_on_trunk: [test]}", as_app=True)
    for number in range(8):
        end(base := lab.repo.add_run(lab.repo.commit("main", {"n": str(number)}), "ci"), GREEN)
    pull = propose(lab.repo, "Speed up double", BAD, fork=True)
    lab.skip()
    end(head := pull.add_run("ci"), RED)
    lab.settle()
    assert said(pull, "sheriff[bot]")[0].startswith("### 1 new failure")

    pull.comment(MAINTAINER, f"!confirm {pull.head_sha}")
    lab.settle()
    while going := next((run for run in (head, base) if run.status != "completed"), None):
        end(going, RED if going is head else GREEN)
        lab.settle()
    verdict = said(pull, "sheriff[bot]")[1]
    assert verdict.startswith(f"### Confirmed: this pull request breaks `{TEST}`")


def test_no_runner_starts_for_what_cannot_concern_sheriff(adopt):
    lab = adopt()
    repo, pull = lab.repo, propose(lab.repo, "Add a table", {"table": "1\n"})
    fork = propose(repo, "Add a row", {"row": "1\n"}, fork=True)
    for concerns, happen in [
        (False, lambda: pull.comment(MAINTAINER, "Looks good! ![plot](plot.png)")),
        (False, lambda: pull.comment("sheriff[bot]", "Try `!help`.\n\n<!-- sheriff:reply -->")),
        (False, lambda: pull.label("bug")),
        (False, lambda: pull.push({"table": "2\n"})),
        (False, lambda: repo.commit(RELEASE, {"b": "1\n"}, "Add b")),
        (False, lambda: fork.label(f"cherry-pick:{RELEASE}")),  # whose run could not write
        (False, lambda: end(repo.add_run("main", "docs"), GREEN)),
        (False, lambda: end(repo.add_run("main", "ci", event="schedule"), RED)),
        (True, lambda: pull.comment(MAINTAINER, "Thanks.\n!Cherry-Pick --onto release/2.7")),
        (True, lambda: pull.comment("pytorch-auto-revert[bot]", "@pytorchbot revert -m x")),
        (True, lambda: pull.label(f"cherry-pick:{RELEASE}")),
        (True, lambda: end(pull.add_run("ci"), GREEN)),
        (True, pull.merge),
    ]:
        happen()
        assert len(lab.started()) == concerns


def test_the_action_installs_all_but_the_servers_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.split("[<>=]", each)[0] for each in project}
    listed = re.findall(r"(?m)^\w.*", (ROOT / "requirements-action.txt").read_text())
    assert set(listed) == names - SERVER_ONLY


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("options", [{}, {"as_app": True}, {"workflows": ()}])
def test_the_workflow_and_the_action_pass_actionlint(tmp_path, options):
    """It checks an action that a workflow uses by its path. It has yet to learn of `queue`."""
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    (tmp_path / WORKFLOW).parent.mkdir(parents=True)
    (tmp_path / WORKFLOW).write_text(workflow(**options).replace(f"{ACTION}@v1", "./"))
    shutil.copy(ROOT / "action.yml", tmp_path)
    command = ["actionlint", "-ignore", 'unexpected key "queue"']
    linted = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_nothing_is_checked_out_and_no_expression_reaches_a_shell():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    steps += yaml.safe_load(workflow(as_app=True))["jobs"]["answer"]["steps"]
    assert not any("${{" in e.get("run", "") or "checkout" in e.get("uses", "") for e in steps)
