"""The one event of a workflow run, handled as the server would handle its webhook."""

import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Self

from pydantic import ValidationError

from bot.config.environment import Environment, repository_names
from bot.config.file import Config
from bot.errors import PERMISSIONS_KEY, BadInput
from bot.github.client import GitHub
from bot.github.credentials import credentials_from
from bot.github.refusals import NotFound
from bot.jobs.job import Job
from bot.serverless import sweep
from bot.serverless.deliveries import Delivery
from bot.serverless.invocation import Invocation, invoked
from bot.serverless.settings import read_settings
from bot.store import withheld
from handlers.events.router import is_routed, jobs_for, what_is_wrong

_SWEEPS = ("schedule", "workflow_dispatch")
_LOOKS_AT_PULLS = ("push", "workflow_run")  # one may have landed, or been pushed to


@dataclass(frozen=True)
class Said:
    """A line for the run's log, and the exit status that it calls for."""

    text: str
    status: int = 0


@dataclass(frozen=True)
class Trigger:
    """What started the run."""

    repo: str
    delivery: Delivery
    run: str  # the same if a person runs it again
    workflow_file: str | None

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self | None:
        """None for an event that Sheriff has no use for."""
        event = _required(variables, "GITHUB_EVENT_NAME").removesuffix("_target")
        if not (event in _SWEEPS or is_routed(event)):
            return None
        path = Path(_required(variables, "GITHUB_EVENT_PATH"))
        try:
            payload = json.loads(path.read_bytes())
        except OSError as error:
            raise BadInput(f"GITHUB_EVENT_PATH: {path}: {error.strerror}.") from error
        except ValueError as error:
            raise BadInput(f"GITHUB_EVENT_PATH: {path} is not JSON: {error}.") from error
        if not isinstance(payload, dict):
            raise BadInput(f"GITHUB_EVENT_PATH: {path} does not hold an event.")
        repo, *_ = repository_names(_required(variables, "GITHUB_REPOSITORY"))
        run = f"workflow-{variables.get('GITHUB_RUN_ID') or uuid.uuid4().hex[:16]}"
        file = PurePosixPath(variables.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]).name
        return cls(repo, Delivery(event, payload), run, file or None)


def handle(trigger: Trigger, environment: Environment) -> Iterator[Said]:
    """Raises BadInput for a mistake in the set-up, and TryLater if GitHub is out of reach."""
    credentials = credentials_from(environment)
    try:
        config, ignored = read_settings(GitHub(credentials, trigger.repo))
    except NotFound as error:
        raise BadInput(f"GITHUB_TOKEN can't see {trigger.repo}. Check both.") from error
    yield from map(Said, ignored)
    delivery, is_sweep = trigger.delivery, trigger.delivery.event in _SWEEPS
    jobs = [] if is_sweep else _jobs_for(delivery, config)
    if not (jobs or is_sweep):
        yield Said(f"This {delivery.event} event asks nothing of Sheriff.")
        return
    with (
        TemporaryDirectory(prefix="sheriff-") as clones,
        invoked(replace(environment, data=Path(clones)), credentials, config) as invocation,
    ):
        if invocation.refusal:
            yield Said(f"Sheriff will remember nothing of this run. {invocation.refusal}")
        if is_sweep:
            _sweep(invocation, trigger)
        elif delivery.is_comment and delivery.id in invocation.handled:
            yield Said("An earlier run has taken this comment. To ask again, post another.")
        else:
            invocation.accept(delivery.id, jobs)
            if invocation.ref and delivery.event in _LOOKS_AT_PULLS:
                _accept(invocation, sweep.missed_on_pulls(invocation, trigger.workflow_file))
        if invocation.ref:
            invocation.follow_experiments(trigger.run)
        yield from _work(invocation)


def _sweep(invocation: Invocation, trigger: Trigger) -> None:
    began = time.time()
    _accept(invocation, sweep.missed(invocation, trigger.workflow_file))
    invocation.swept_at = began
    sweep.start_schedules(invocation, trigger.delivery.payload.get("schedule"), trigger.run)


def _accept(invocation: Invocation, deliveries: list[Delivery]) -> None:
    for each in deliveries:
        invocation.accept(each.id, _jobs_for(each, invocation.dispatcher.config))


def _jobs_for(delivery: Delivery, config: Config) -> list[Job]:
    try:
        jobs = jobs_for(delivery.event, json.dumps(delivery.payload).encode(), config)
    except ValidationError as error:
        raise BadInput(what_is_wrong(error)) from error
    return [job for job in jobs if not job.only_for_dashboard]


def _work(invocation: Invocation) -> Iterator[Said]:
    tried = set()
    for ticket, outcome in invocation.work():
        tried.add(ticket.job_id)
        is_answered = "asked" in ticket.payload and not ticket.failure
        is_unpermitted = PERMISSIONS_KEY in outcome.reason and not is_answered
        status = 2 if is_unpermitted else os.EX_SOFTWARE if outcome.state == "failed" else 0
        yield Said(f"{ticket.name}: {outcome}", status)
    if held := [job.due for job in invocation.queue.jobs if job.ticket.job_id in tried]:
        when = f"{datetime.fromtimestamp(min(held), UTC):%H:%M} UTC"
        text = f"Some work must wait. Try again at {when}; the next run after that will do it."
        yield Said(text, os.EX_TEMPFAIL)
    for write in reversed(withheld.recent(invocation.dispatcher.database, limit=1000)):
        yield Said(f"This is a dry run. Withheld: {write.summary}")


def _required(variables: Mapping[str, str], name: str) -> str:
    if not (value := variables.get(name, "").strip()):
        raise BadInput(f"{name} is not set. `sheriff event` is for a step of a GitHub workflow.")
    return value
