"""Times a pick and a diagnosis with a server and with none, and counts their API calls.

    python -m benchmarks.serverless

With no server, each event is a `sheriff event` process of its own, on an empty disk. Starting a
runner and installing the action come on top. GitHub is the local stand-in.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.fake_github import FakeGitHub
from tests.flows.big_push import push
from tests.flows.diagnosis import ci
from tests.flows.lab import RELEASE, merged, with_release
from tests.harness import Sheriff
from tests.serverless.harness import Serverless

ROUNDS = 5


class InProcesses(Serverless):
    def run(self, repo, event, payload):
        with tempfile.NamedTemporaryFile("w") as file:
            json.dump(payload, file)
            file.flush()
            variables = {
                "GITHUB_API_URL": self.github.api_url,
                "GITHUB_EVENT_NAME": event,
                "GITHUB_EVENT_PATH": file.name,
                "GITHUB_REPOSITORY": repo.full_name,
                "GITHUB_TOKEN": self.token_for(repo),
            }
            command = [sys.executable, "-m", "handlers.cli", "event"]
            subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


def pick(sheriff):
    fix = merged(with_release(sheriff.watch()), "Double the scale", {"ops.py": "SCALE = 2\n"})
    yield
    assert sheriff.ask(fix, f"!cherry-pick --onto {RELEASE}").startswith("Created branch")


def diagnosis(sheriff):
    ci.on_base(repo := ci.project(sheriff))
    pull = ci.propose(repo)
    yield
    ci.on_pull(pull, ci.failing())
    assert ci.comment(sheriff, pull).startswith("### 1 new failure")


def measure(sheriff, story):
    """The seconds and the calls from where the story yields to its end."""
    next(steps := story(sheriff))
    sheriff.settle()
    calls, began = len(sheriff.github.requests), time.perf_counter()
    next(steps, None)
    return time.perf_counter() - began, len(sheriff.github.requests) - calls


def report(mode, sheriff):
    for story in (pick, diagnosis):
        seconds, calls = map(
            median, zip(*(measure(sheriff, story) for _ in range(ROUNDS)), strict=True)
        )
        print(f"{mode:10}{story.__name__:12}{seconds:6.1f} s{calls:5} calls", flush=True)


def main():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(Path(folder, "github")) as github:
        with Sheriff(github, Path(folder)) as server:
            report("server", server)
        github.webhook_url = None
        report("workflow", InProcesses(github))
        repo, calls = push(InProcesses(github), workflows=30, jobs_each=13, policy="")
        assert repo.pulls[0].comments[0].body.startswith("### 1 new failure")
        print(f"workflow  a push of 390 jobs in 30 workflows: {len(calls)} calls")


if __name__ == "__main__":
    main()
