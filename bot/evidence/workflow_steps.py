"""The `run` steps that a commit's workflows and actions define."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from bot.confirm.step_script import WorkflowStep
from bot.git.repository import Repository

_LARGEST_FILE = 500_000


def steps_defined(repository: Repository, sha: str, workflow: str) -> list[WorkflowStep]:
    """In that file, and in the repository's own workflows and actions that it uses."""
    found: list[WorkflowStep] = []
    paths = [workflow.partition("@")[0]]
    for path in paths:  # which grows as it is read
        # A file may be anything, and GitHub has not always run it.
        with suppress(yaml.YAMLError, AttributeError, TypeError, RecursionError):
            text = repository.read(sha, path) or b"{}"
            document = yaml.load(text[:_LARGEST_FILE], yaml.BaseLoader)
            for job in [*document.get("jobs", {}).values(), document.get("runs", {})]:
                found += _steps(job, _default_directory(job) or _default_directory(document))
                paths += (each for each in dict.fromkeys(_used(job)) if each not in paths)
    return found


def _steps(job: dict[str, Any], default: str | None) -> Iterator[WorkflowStep]:
    steps = job.get("steps", [])
    checkouts = (
        e.get("with", {}) for e in steps if e.get("uses", "").startswith("actions/checkout")
    )
    root = next((each.get("path", "") for each in checkouts if "repository" not in each), "")
    for step in (each for each in steps if "run" in each):
        directory = step.get("working-directory", default or ".").removeprefix("./")
        if root and f"{directory}/".startswith(f"{root}/"):
            directory = f".{directory.removeprefix(root)}"
        yield WorkflowStep(str(step.get("name", "")), step["run"].strip(), directory)


def _default_directory(of: dict[str, Any]) -> str | None:
    return of.get("defaults", {}).get("run", {}).get("working-directory") or None


def _used(job: dict[str, Any]) -> Iterator[str]:
    for uses in (each.get("uses", "") for each in (job, *job.get("steps", []))):
        if uses.startswith("./"):
            path = uses.removeprefix("./").rstrip("/")
            is_file = path.endswith((".yml", ".yaml"))
            yield from [path] if is_file else [f"{path}/action.yml", f"{path}/action.yaml"]
