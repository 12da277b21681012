from collections.abc import Iterator

from bot.config.policy import Policy
from bot.flows.overrides.jobs import CheckOverride, RefreshOverride
from bot.flows.overrides.reading import is_override
from bot.jobs.job import Job
from handlers.events.payloads import PullEvent, PushEvent
from handlers.events.router import on

_MOST_COMMITS, _MOST_FILES = 2048, 3000  # that GitHub lists for a push, and for each commit


@on(PushEvent)
def refresh_override(event: PushEvent, policy: Policy) -> Iterator[Job]:
    if not policy.allow_override or event.branch != event.trunk or event.deleted:
        return
    if any(is_override(path) for commit in event.commits for path in commit.paths):
        yield RefreshOverride(repo=event.repo, pushed=event.after)
    elif not _lists_every_change(event):
        yield RefreshOverride(repo=event.repo)


@on(PullEvent, "opened", "reopened", "synchronize")
def check_proposed_override(event: PullEvent, policy: Policy) -> Iterator[Job]:
    if policy.allow_override:
        yield CheckOverride(repo=event.repo, sha=event.pull.head.sha, number=event.pull.number)


def _lists_every_change(event: PushEvent) -> bool:
    """A force push lists what it brings, but not what it takes away."""
    whole = all(len(commit.paths) < _MOST_FILES for commit in event.commits)
    return whole and not event.forced and 0 < len(event.commits) < _MOST_COMMITS
