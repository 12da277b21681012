"""A watched trunk, whose one test a pull request can break."""

import re
import time

from pydantic_core import to_jsonable_python

from bot.confirm.judge import judge
from bot.confirm.probe.model import Device, Observation, Request, Result, Run
from bot.experiments import lifecycle
from bot.store import experiments
from tests.flows.confirmation.lab import BAD, GOOD, LOG, PROJECT
from tests.flows.lab import propose, sheriffs_pulls
from tests.harness import visible

IDLE = "runners: [{name: idle, device: cuda, jobs: 'test*'}]"  # no worker serves it
EXIT = "##[error]Process completed with exit code 1.\n"
OTHER_LOG = "=== short test summary info ===\nFAILED test_io.py::test_load - KeyError: 'rows'\n"
BUILD_LOG = f"src/ops.cpp:12:5: error: 'scale' was not declared in this scope\n{EXIT}"
DRIVER_LOG = f"$ nvidia-smi\nFailed to initialize NVML: Driver/library version mismatch\n{EXIT}"


class Trunk:
    def __init__(self, sheriff, settings="", runners=IDLE, diagnosis="automatic: false"):
        sheriff.configure(runners)
        policy = f"""
            trunk: {{{settings}}}
            diagnosis: {{update_seconds: 0, {diagnosis}}}
            reverts: {{commits: false}}
        """
        self.sheriff, self.repo = sheriff, sheriff.watch(policy)
        self.start = self.repo.commit("main", PROJECT, "Add the project")

    def commit(self, message="Tidy up", files=None):
        return self.repo.commit("main", files or {"notes": str(time.time_ns())}, message)

    def land(self, title="Speed up double", files=BAD, **options):
        pull = propose(self.repo, title, files)
        pull.merge(**options)
        return pull

    def undo(self, pull):
        message = f'Revert "{pull.title}"\n\nThis reverts commit {pull.landed_sha}.'
        return self.commit(message, GOOD)

    def ci(self, sha, logs, run=None, **options):
        """End a run. `logs` maps each job to its log, or to None if it passes."""
        run = run or self.repo.add_run(sha, **options)
        for name, log in logs.items():
            run.add_job(name, "failure" if log else "success", log or "ok\n")
        run.complete()
        self.sheriff.settle()
        return run

    def green(self, sha, **options):
        return self.ci(sha, {"test": None}, **options)

    def red(self, sha, log=LOG, **options):
        return self.ci(sha, {"test": log}, **options)

    def broken(self, **options):
        """A pull request that turned trunk red. With no pass on record, its parent is tried."""
        pull = self.land(**options)
        self.red(pull.landed_sha)
        return pull

    @property
    def experiments(self):
        return experiments.active(self.sheriff.service.database, self.repo.full_name)

    def run_experiments(self, fails=None):
        """Play the runner, without its processes. By default, the test fails where the bug is."""
        for experiment in self.experiments:
            request, seen = Request.from_json(experiment.task["request"]), []
            while isinstance(step := judge(request, seen), Run):
                failed = fails(len(seen)) if fails else self._has_bug(step.commit)
                outcome = ("failed", request.headline) if failed else ("passed",)
                results = tuple(Result(test, *outcome) for test in step.tests)
                seen.append(Observation(step, 1, results, device=Device("cuda", "Pretend GPU")))
            context = self.sheriff.context(self.repo)
            lifecycle.move(context, experiment, state="finished", result=to_jsonable_python(step))
        self.sheriff.settle()

    @property
    def issues(self):
        return [issue for issue in self.repo.issues if issue.author == "sheriff[bot]"]

    @property
    def issue(self):
        [issue] = self.issues
        return self.plain(visible(issue))

    @property
    def reverts(self):
        return sheriffs_pulls(self.repo)

    def told(self, thread):
        return [self.plain(text) for text in self.sheriff.comments(thread)]

    def plain(self, text):
        """Links lose their addresses."""
        return re.sub(r"\]\(http[^)]*\)", "]", text)

    def _has_bug(self, sha):
        return self.repo.git("show", f"{sha}:scale.py") == BAD["scale.py"].strip()
