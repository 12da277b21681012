"""A tiny project with no torch, whose one test a commit can break."""

from bot.comments.render import render
from bot.confirm.probe.model import Request
from bot.flows.confirmation import experiments
from bot.flows.confirmation.tasks import Confirm
from bot.flows.job import Job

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
CPU = "runners: [{name: cpu, device: cpu, framework: unittest, sandbox: none}]"

HEARD = []


class Listen(Job):
    name = "test-listen"
    experiment: str

    @property
    def key(self):
        return "listener"

    def run(self, context):
        experiment = experiments.read(context, self.experiment)
        HEARD.append((self.repo, self.experiment, experiment.state))


class Lab:
    """A repository whose last commit breaks the test."""

    def __init__(self, sheriff, policy="", files=None):
        self.sheriff, self.repo = sheriff, sheriff.watch(policy)
        self.good = self.repo.commit("main", PROJECT | (files or {}), "Add the project")
        self.bad = self.repo.commit("main", BAD, "Speed up double")

    def start(self, id="first", pull=None, **request):
        context = self.sheriff.context(self.repo)
        asked = {"base": self.good, "head": self.bad, "tests": (TEST,)} | request
        listen = Listen(repo=self.repo.full_name, experiment=id)
        runner = context.config.runners[0]
        experiments.start(context, id, Confirm(request=Request(**asked)), runner, listen, pull)

    def read(self, id="first"):
        return experiments.read(self.sheriff.context(self.repo), id)

    def heard(self, id="first"):
        return [state for *about, state in HEARD if about == [self.repo.full_name, id]]

    def progress(self, id="first"):
        return render("confirmation/progress", experiment=self.read(id))
