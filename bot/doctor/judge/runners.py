"""Whether each runner could run a test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from bot.config.runners import Runner
from bot.confirm.probe.model import Observation
from bot.doctor.report import DoctorFinding, ok, problem, warning


@dataclass(frozen=True)
class Workflow:
    """An `actions` runner's workflow, as one repository has it."""

    repo: str
    default_branch: str
    on_default_branch: bool
    state: str | None
    ref_exists: bool
    at_ref: bytes | None  # the copy that runs


def device(runner: Runner, seen: Observation) -> DoctorFinding:
    where = "in the sandbox" if runner.sandbox == "bubblewrap" else "here"
    if seen.problem or not seen.device:
        return problem(
            seen.problem or "The probe named no device.",
            "Check the runner's `python` and `mounts`, and the device's driver.",
        )
    versions = ", ".join(f"{name} {version}" for name, version in seen.device.versions.items())
    if runner.device not in (None, seen.device.kind):
        return problem(
            f"It needs {runner.device}, but all there is {where} is {seen.device} ({versions}).",
            f"Check the driver, this user's access to it, and that `python` has a torch built "
            f"for {runner.device}.",
        )
    return ok(f"Its Python starts {where}, and finds: {seen.device} ({versions}).")


def workflow(runner: Runner, found: Workflow, shipped: str) -> Iterator[DoctorFinding]:
    path, trunk = f".github/workflows/{runner.workflow}", found.default_branch
    renew = f"Commit what `sheriff workflow` prints as {path}"
    if not found.on_default_branch:
        yield problem(f"{found.repo} has no {runner.workflow} on {trunk}.", f"{renew} there.")
    elif found.state != "active":
        yield problem(
            f"{runner.workflow} is not enabled in {found.repo}.",
            "Enable Actions, and that workflow, on the repository's Actions tab.",
        )
    if not found.ref_exists:
        yield problem(
            f"{found.repo} has no branch {runner.ref}, on which the workflow runs.",
            f"Once {trunk} has the workflow: git push origin {trunk}:{runner.ref}",
        )
    elif found.at_ref is not None:
        yield from _copy(runner, found, _parsed(shipped), f"{renew} on {runner.ref}.")
    elif runner.ref != trunk:
        yield problem(f"{found.repo} has no {runner.workflow} on {runner.ref}.", f"{renew} there.")


def _copy(
    runner: Runner, found: Workflow, shipped: dict[str, Any], renew: str
) -> Iterator[DoctorFinding]:
    name = f"{runner.workflow} on {runner.ref} of {found.repo}"
    theirs = _parsed((found.at_ref or b"").decode(errors="replace"))
    cache_mode = theirs.pop("cache-mode", None)
    if _contract(theirs) != _contract(shipped):
        yield problem(f"{name} lacks the inputs or the `run-name` that Sheriff relies on.", renew)
    elif theirs != shipped:
        yield warning(f"{name} is not as Sheriff ships it.", f"Unless you meant that: {renew}")
    else:
        yield ok(f"{name} is current.")
    if runner.ref == found.default_branch and cache_mode not in ("none", "read"):
        yield problem(
            f"On {runner.ref}, tests could write caches that every branch restores.",
            "Add `cache-mode: none` to the workflow, or give the runner another `ref`.",
        )


def _parsed(text: str) -> dict[str, Any]:
    """Less the versions of actions, which Enterprise Server and Dependabot both change."""
    try:
        parsed = yaml.load(re.sub(r"(uses: [\w./-]+)@\S+", r"\1", text), yaml.BaseLoader)
    except yaml.YAMLError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _contract(workflow: dict[str, Any]) -> object:
    """What a dispatch sends, and the title by which its run is found."""
    try:
        return set(workflow["on"]["workflow_dispatch"]["inputs"]), workflow["run-name"]
    except (KeyError, TypeError):
        return None
