"""Sheriff as a workflow, in the test's own process, with the interface of `tests.harness`."""

import itertools
import json
from dataclasses import replace

import yaml

from bot.config.environment import Environment
from bot.github import api
from bot.github.responses import ResponseCache
from bot.serverless.deliveries import Delivery
from bot.serverless.state_ref import REF
from handlers.workflow_run import Trigger, handle
from tests import harness
from tests.fake_github.payloads.repositories import repository

SETTINGS = ".github/sheriff.yaml"
_names = (f"acme/serverless-{number}" for number in itertools.count(1))
_runs = itertools.count(1)


class Serverless:
    """Each event of a watched repository gets a run of its own, with an App's token."""

    ask, comments = harness.Sheriff.ask, harness.Sheriff.comments

    def __init__(self, github):
        self.github, self.said = github, []
        self.hears_all = False  # true: as if the workflow took every event of a pull request
        self.permissions = dict(github.app.permissions)
        self._taken, self._repos = len(github.deliveries), {}

    def watch(self, policy="", **options):
        repo = self.github.create_repository(next(_names), **options)
        repo.grant(harness.MAINTAINER, "write")
        self._repos[repo.id] = repo
        settings = {"diagnosis": {"update_seconds": 0}} | (yaml.safe_load(policy) or {})
        repo.commit("main", {SETTINGS: yaml.safe_dump(settings)}, "Adopt Sheriff")
        return repo

    def settle(self, timeout=None):
        while pending := self.drop():
            for each in pending:
                repo = self._repos.get(each.payload["repository"]["id"])
                if (repo and _starts_a_run(each)) or (
                    repo and self.hears_all and each.event == "pull_request"
                ):
                    self.run(repo, each.event, each.payload)

    let_time_pass = settle

    def drop(self):
        """The events so far, for which no run will now start."""
        self.github.settle()
        pending, self._taken = self.github.deliveries[self._taken :], len(self.github.deliveries)
        return pending

    def run(self, repo, event, payload):
        """What the run printed, each line with its status."""
        api._responses = ResponseCache()  # as in a new process
        environment = Environment.read({"GITHUB_TOKEN": self.token_for(repo)})
        trigger = Trigger(repo.full_name, Delivery(event, payload), f"run-{next(_runs)}", None)
        said = list(handle(trigger, replace(environment, api_url=self.github.api_url)))
        self.said += said
        return said

    def token_for(self, repo):
        return self.github.tokens.for_installation(repo.installation, self.permissions, [repo])

    def sweep(self, repo):
        return self.run(repo, "schedule", {"repository": repository(repo)})


def state_of(repo):
    return json.loads(repo.store.read(REF, "state.json"))


def _starts_a_run(delivery):
    """Roughly as the shipped workflow decides; test_workflow.py holds that to the letter."""
    payload = delivery.payload
    match delivery.event:
        case "issue_comment":
            return (
                delivery.action == "created" and "<!-- sheriff:" not in payload["comment"]["body"]
            )
        case "pull_request":
            return delivery.action in ("labeled", "unlabeled")
        case "workflow_run":
            return delivery.action == "completed"
        case "push":
            return payload["ref"] == "refs/heads/main"
    return False
