"""Each attempt at a job, written down in the log and for the dashboard."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot.config.environment import Environment
from bot.github.effects import Effect
from bot.jobs.job import HANDED_ON
from bot.masking import masked
from bot.operations import server_log
from bot.operations.attempts import AttemptOutcome
from bot.queue import Ticket
from bot.store import job_runs
from bot.store.database import Database
from bot.store.job_runs import JobRun
from bot.store.text import storable

_LONGEST_TEXT = 2000
_MOST_EFFECTS = 8
# The fields by which a job of any kind says what it is about.
_SUBJECTS = ("sha", "branch", "branches", "run_id", "breakage", "experiment", "runner")
_TROUBLE = ("retrying", "refused", "failed")

log = logging.getLogger(__name__)


@contextmanager
def recorded(
    database: Database, environment: Environment, ticket: Ticket
) -> Iterator[Callable[[AttemptOutcome], AttemptOutcome]]:
    """Gives a function that notes how the attempt ended, and returns that, masked."""
    run, began = _run_of(ticket, environment), time.monotonic()
    # Telling someone of a failure goes well or badly; the job has failed all the same.
    only_telling = bool(ticket.failure) and "#" in ticket.id and _has_ended(database, run)

    def record(outcome: AttemptOutcome) -> AttemptOutcome:
        if ticket.failure and not only_telling:
            outcome = AttemptOutcome("failed", ticket.failure)
        reason = _storable(outcome.reason, environment)
        ended = replace(run, state=outcome.state, reason=reason, seconds=time.monotonic() - began)
        effects = None if outcome.effects is None else _effects(outcome.effects, environment)
        if not only_telling:
            job_runs.end(database, replace(ended, effects=effects, idle=_is_idle(run, outcome)))
        elif effects:
            job_runs.note_effects(database, run.id, effects)
        return _logged(ended)

    with server_log.about(
        delivery=ticket.id.partition("/")[0], job=run.id, repo=run.repo, attempt=run.attempt
    ):
        if not only_telling:
            job_runs.begin(database, run)
        yield record


def record_done(database: Database, environment: Environment, tickets: Sequence[Ticket]) -> None:
    """For jobs that were done as their webhook arrived."""
    began = (_run_of(each, environment) for each in tickets)
    runs = [replace(each, state="done", seconds=0, idle=True) for each in began]
    if runs:
        job_runs.add(database, runs)


def _run_of(ticket: Ticket, environment: Environment) -> JobRun:
    payload = ticket.payload
    parts = (each for each in payload.values() if isinstance(each, dict))  # `asked`, say
    facts = {name: each[name] for each in parts for name in ("number", "sha") if name in each}
    facts |= {name: value for name, value in payload.items() if value is not None}
    number = facts.get("number")
    subject = {name: facts[name] for name in _SUBJECTS if facts.get(name)} or None
    repo = payload["repo"].lower()
    run = JobRun(ticket.job_id, repo, ticket.name, number, ticket.attempt, time.time())
    command = _storable(payload.get("line", ""), environment) or None
    return replace(run, command=command, subject=subject)


def _effects(effects: Sequence[Effect], environment: Environment) -> list[dict[str, str]]:
    kept = list(dict.fromkeys(effects))
    if rest := kept[_MOST_EFFECTS:]:
        kept[_MOST_EFFECTS:] = [Effect(f"and {len(rest)} more")]
    return [{k: _storable(text, environment) for k, text in vars(each).items()} for each in kept]


def _is_idle(run: JobRun, outcome: AttemptOutcome) -> bool:
    acted = any(each.what != HANDED_ON for each in outcome.effects or ())
    return outcome.state == "done" and not (acted or run.command)


def _storable(text: str, environment: Environment) -> str:
    return storable(masked(text, environment.secrets)[:_LONGEST_TEXT])


def _has_ended(database: Database, run: JobRun) -> bool:
    return job_runs.state_of(database, run.id) in ("refused", "failed")


def _logged(run: JobRun) -> AttemptOutcome:
    outcome = AttemptOutcome(run.state, run.reason)
    with server_log.about(state=run.state, seconds=round(run.seconds or 0, 3)):
        log.log(logging.WARNING if run.state in _TROUBLE else logging.INFO, "%s", outcome)
    return outcome
