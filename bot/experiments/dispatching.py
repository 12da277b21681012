"""How the `actions` back end sends an experiment off, so that one run comes of it."""

import hashlib
import json
import math
import re
import time
from dataclasses import replace

from bot.config.runners import Runner
from bot.confirm.actions.parcel import pack
from bot.errors import BadInput, InDoubt, TryLater
from bot.experiments import lifecycle
from bot.experiments.catalogue import task_of
from bot.github import dispatch
from bot.github.refusals import NotFound, Refused
from bot.jobs.job import Context
from bot.store import experiments as store
from bot.store.experiments import Experiment

TITLE_PREFIX = "Sheriff "  # as in the workflow's `run-name`

_MOST_BUILDS = 32  # the runner downloads them all before it starts
_WRITES_NO_CACHE = re.compile(rb"^cache-mode: *(none|read)\b", re.MULTILINE)


def title_of(experiment: Experiment) -> str:
    name = f"{experiment.repo} {experiment.id} {experiment.created_at:.0f}"
    return TITLE_PREFIX + hashlib.sha256(name.encode()).hexdigest()[:16]


def has_its_turn(context: Context, experiment: Experiment, runner: Runner) -> bool:
    """GitHub serves its queue in order, so pull requests wait here, where trunk can pass them."""
    line = lifecycle.line_for(context, runner.name)
    if experiment.pull and any(not each.pull and not each.dispatched_at for each in line):
        return False
    peers = [each for each in line if bool(each.pull) == bool(experiment.pull)]
    peers.sort(key=lambda each: not each.dispatched_at)
    return experiment.id in [each.id for each in peers[: runner.at_once]]


def send(context: Context, experiment: Experiment, runner: Runner) -> None:
    _check_ref(context, runner)
    inputs = _inputs(context, experiment, runner)
    # Noted first: whatever happens next, nobody sends it again while a run may come of it.
    if not store.note_dispatch(context.database, experiment, time.time()):
        return
    try:
        dispatch.send(context.github, runner.workflow, runner.ref, inputs)
    except TryLater as trouble:
        if not isinstance(trouble, InDoubt):  # turned away at the door
            store.change(context.database, experiment, dispatched_at=None)
        raise
    except Refused as refusal:
        context.note_refusal(refusal)
        store.change(context.database, experiment, dispatched_at=None)
        raise BadInput(_why_refused(refusal, runner)) from refusal
    store.change(context.database, experiment, in_doubt=False)


def _check_ref(context: Context, runner: Runner) -> None:
    """Code that runs for the default branch can write caches which every branch restores."""
    if runner.ref != context.github.repo.default_branch:
        return
    tip, path = context.mirror.fetch_branch(runner.ref), f".github/workflows/{runner.workflow}"
    workflow = context.mirror.repository.read(tip, path) if tip else None
    if workflow and not _WRITES_NO_CACHE.search(workflow):
        raise BadInput(
            f"On `{runner.ref}`, tests could write caches that every branch restores. Add "
            f"`cache-mode: none` to `{path}`, or give the runner `{runner.name}` another `ref`."
        )


def _inputs(context: Context, experiment: Experiment, runner: Runner) -> dict[str, str]:
    orders = task_of(experiment).orders(runner)
    if runner.artifact:
        commits = (*orders.commits, *orders.further_commits)[:_MOST_BUILDS]
        builds = dict(dispatch.builds(context.github, runner.artifact, commits))
        orders = replace(orders, artifacts=builds, install=runner.install)
    inputs = {
        "id": title_of(experiment).removeprefix(TITLE_PREFIX),
        "labels": json.dumps(runner.labels),
        "container": runner.container,
        "container_options": runner.container_options,
        "minutes": str(math.ceil(lifecycle.seconds_allowed(runner) / 60)),
        "parcel": pack(orders),
    }
    if len(json.dumps(inputs)) > dispatch.MOST_CHARACTERS:
        raise BadInput(
            f"This is more than the {dispatch.MOST_CHARACTERS:,} characters that a dispatch "
            "can carry. Name fewer tests, or a shorter range of commits."
        )
    return inputs


def _why_refused(refusal: Refused, runner: Runner) -> str:
    install = f"Commit what `sheriff workflow` prints as `.github/workflows/{runner.workflow}`"
    if isinstance(refusal, NotFound):
        return f"The default branch has no `{runner.workflow}`. {install}, and ask again."
    if refusal.status != 422:
        return f"{refusal} Dispatching needs write access to Actions."
    if "No ref found" in refusal.reason:
        return f"There is no branch `{runner.ref}`. Create it from the default one, and ask again."
    return f"{refusal} {install} on the default branch and on `{runner.ref}`, and ask again."
