from collections.abc import Iterator

from bot.config.policy import Policy
from bot.experiments.actions import HearOfRun
from bot.experiments.dispatching import TITLE_PREFIX
from bot.experiments.experiments import CancelOutdated
from bot.experiments.reruns import HearOfAttempt
from bot.github.dispatch import Dispatched
from bot.jobs.job import Job
from handlers.events.payloads import Event, PullEvent
from handlers.events.router import on


class _DispatchedRunEvent(Event):
    event = "workflow_run"
    workflow_run: Dispatched


@on(_DispatchedRunEvent)
def follow_our_run(event: _DispatchedRunEvent, policy: Policy) -> Iterator[Job]:
    if event.workflow_run.title.startswith(TITLE_PREFIX):
        yield HearOfRun(repo=event.repo, title=event.workflow_run.title)
    elif event.workflow_run.conclusion and event.workflow_run.run_attempt > 1:
        yield HearOfAttempt(repo=event.repo, run_id=event.workflow_run.id)


@on(PullEvent, "synchronize", "closed")
def cancel_outdated(event: PullEvent, policy: Policy) -> Iterator[Job]:
    yield CancelOutdated(repo=event.repo, number=event.pull.number)
