"""A tiny project with no torch, whose one test a commit can break."""

import re
import time

from bot.comments.render import render
from bot.confirm.actions.parcel import workflow_text
from bot.confirm.probe.model import Request
from bot.experiments import experiments
from bot.experiments.tasks import ConfirmTask
from bot.github import pulls
from bot.jobs.job import Job
from bot.store import experiments as store
from tests.harness import AUTHOR, known_job

TEST = "test_scale.py::TestScale::test_double"
GOOD = {"scale.py": "def double(x):\n    return 2 * x\n"}
BAD = {"scale.py": "def double(x):\n    return 2 + x\n"}
PROJECT = GOOD | {
    "test_scale.py": (
        "import unittest\n\nfrom scale import double\n\n\n"
        "class TestScale(unittest.TestCase):\n"
        "    def test_double(self):\n"
        "        self.assertEqual(double(3), 6)\n"
    )
}
WORKFLOW = {".github/workflows/sheriff.yml": workflow_text()}
LOG = f"=== short test summary info ===\nFAILED {TEST} - AssertionError: 5 != 6\n"
UNDIAGNOSED = "diagnosis: {automatic: false}"  # a policy that halves the work of a red run

_HEARD = []


def local(name="cpu", device="cpu", more=""):
    return (
        f"runners: [{{name: {name}, device: {device}, framework: unittest, sandbox: none, {more}}}]"
    )


def in_actions(more=""):
    return f"runners: [{{name: fleet, backend: actions, labels: [self-hosted, lab], device: cpu, framework: unittest, {more}}}]"


def report(run, conclusion="failure", log=LOG, name="test", **job):
    """End a CI run that has this one job."""
    added = run.add_job(name, conclusion, log, **job)
    run.complete()
    return added


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def timeless(text):
    return re.sub(r"\d\d:\d\d UTC on \d\d \w{3}", "TIME", text)


@known_job
class Listen(Job):
    name = "test-listen"
    experiment: str

    @property
    def key(self):
        return "listener"

    def run(self, context):
        _HEARD.append(
            (self.repo, self.experiment, experiments.read(context, self.experiment).state)
        )


class Lab:
    """A repository with the workflow installed, whose last commit breaks the test."""

    def __init__(self, sheriff, config, policy="", files=None, broken=True):
        sheriff.configure(config)
        self.sheriff, self.repo = sheriff, sheriff.watch(policy, private=True)
        self.good = self.repo.commit("main", PROJECT | WORKFLOW | (files or {}), "Add the project")
        self.repo.create_branch("sheriff-runs")
        self.bad = self.repo.commit("main" if broken else "topic", BAD, "Speed up double", AUTHOR)

    def propose(self, fork=False):
        return self.repo.open_pull("Speed up double", "topic", author=AUTHOR, fork=fork)

    def ask(self, thread, body, **by):
        self.sheriff.settle()  # so that a diagnosis is not taken for the reply
        return timeless(self.sheriff.ask(thread, body, **by))

    def asked(self):
        """The runner and the request of the one experiment that is under way."""
        (only,) = self.all_asked()
        return only

    def all_asked(self):
        line = store.active(self.sheriff.service.database, self.repo.full_name)
        return [(each.runner, Request.from_json(each.task["request"])) for each in line]

    def start(self, id="first", pull=None, runner=0, **request):
        context = self.sheriff.context(self.repo)
        task = ConfirmTask(
            request=Request(**{"base": self.good, "head": self.bad, "tests": (TEST,)} | request)
        )
        listen = Listen(repo=self.repo.full_name, experiment=id)
        pull = pull and pulls.get(context.github, pull.number)
        experiments.start(context, id, task, context.config.runners[runner], listen, pull)

    def read(self, id="first"):
        return experiments.read(self.sheriff.context(self.repo), id)

    def edit(self, id="first", **values):
        """Rewrite what is stored, as the passing of time would."""
        store.change(self.sheriff.service.database, self.read(id), **values)

    def runs(self, id="first"):
        return store.runs(self.sheriff.service.database, self.read(id))

    def heard(self, id="first"):
        return [state for *about, state in _HEARD if about == [self.repo.full_name, id]]

    def progress(self, id="first"):
        return timeless(render("confirmation/progress", experiment=self.read(id)))

    @property
    def dispatched(self):
        return [run for run in self.repo.runs if run.event == "workflow_dispatch"]
