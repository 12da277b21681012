from collections.abc import Iterator

from bot.config.policy import Policy
from bot.flows.audit.show import MarkOutdated
from bot.flows.audit.start import AuditPush
from bot.jobs.job import Job
from handlers.events.payloads import PullEvent
from handlers.events.router import on


@on(PullEvent, "opened", "synchronize")
def audit_push(event: PullEvent, policy: Policy) -> Iterator[Job]:
    """Not on "reopened": whoever reopens a pull request did not push it."""
    pull = event.pull
    if policy.audit.automatic and not pull.from_fork:
        yield AuditPush(repo=event.repo, number=pull.number, sha=pull.head.sha, pusher=event.sender)


@on(PullEvent, "synchronize")
def outdate_audits(event: PullEvent, policy: Policy) -> Iterator[Job]:
    yield MarkOutdated(repo=event.repo, number=event.pull.number)
