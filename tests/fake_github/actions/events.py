"""A run of the default branch's copy of a workflow, for an event that it subscribes to."""

import re

from tests.fake_github.actions import definition
from tests.fake_github.actions.dispatch import DispatchedRun

_OWN_TOKEN = "github-actions[bot]"


def start(repo, path, event, payload):
    """The run, queued, or None if the event starts none."""
    document = definition.read(repo, repo.default_branch, path)
    triggers, sender = definition.triggers_of(document), payload.get("sender", {}).get("login")
    if event not in triggers or sender == _OWN_TOKEN or not _fits(triggers[event], payload):
        return None
    run = EventRun(repo.workflow(path, document["name"]), document, event, payload)
    run.enqueue()
    return run


class EventRun(DispatchedRun):
    def __init__(self, workflow, document, event, payload):
        trunk = f"refs/heads/{workflow.repo.default_branch}"
        super().__init__(workflow, trunk, "contributor", document, {})
        self.event = event
        self._payload = {key: value for key, value in payload.items() if key != "installation"}
        if event == "pull_request":  # it is listed among the pull request's own checks
            self.head_sha = payload["pull_request"]["head"]["sha"]

    def contexts(self):
        contexts = super().contexts()
        workflow_ref = f"{self.repo.full_name}/{self.workflow.path}@{self.ref}"
        contexts["github"] |= {"event": self._payload, "workflow_ref": workflow_ref}
        return contexts


def _fits(filters, payload):
    base = payload.get("pull_request", {}).get("base", payload)
    filters = filters if isinstance(filters, dict) else {}
    given = {
        "types": payload.get("action"),
        "workflows": payload.get("workflow_run", {}).get("name"),
        "branches": base.get("ref", "").removeprefix("refs/heads/"),
    }
    return all(_is_among(given[key], filters[key]) for key in given.keys() & filters.keys())


def _is_among(name, patterns):
    """Of GitHub's patterns, only the literal ones, with their escapes."""
    return name in (re.sub(r"\\(.)", r"\1", pattern) for pattern in patterns)
