"""The pull requests that a label or a milestone marks for a branch."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from bot.evidence.landings import landed_commits
from bot.github import issues, pulls
from bot.github.client import GitHub
from bot.github.model import Issue, Pull
from bot.jobs.job import Context
from bot.picking.naming import target_of_label
from bot.store import syncs


@dataclass(frozen=True)
class Marks:
    labels: frozenset[str]
    milestones: dict[str, int]

    @classmethod
    def of(cls, context: Context, branch: str) -> Self:
        settings, template = context.policy.sync[branch], context.policy.cherry_pick.label
        named = {label.lower() for label in settings.labels}
        labels = frozenset(
            label
            for label in issues.label_names(context.github)
            if label.lower() in named
            or (target_of_label(template, label) or "").lower() == branch.lower()
        )
        known = issues.milestones(context.github) if settings.milestones else {}
        return cls(labels, {title: known[title] for title in settings.milestones if title in known})

    def closed_pulls(self, github: GitHub) -> dict[int, Issue]:
        """Not only the merged ones: a merge bot leaves them merely closed."""
        searches = [
            *(issues.search(github, state="closed", labels=label) for label in self.labels),
            *(issues.search(github, state="closed", milestone=n) for n in self.milestones.values()),
        ]
        return {each.number: each for found in searches for each in found if each.pull_url}

    def put_by(self, github: GitHub, pull: Issue) -> list[str]:
        """Who last set each of the marks that it has now."""
        present = {label.name for label in pull.labels} & self.labels
        setters = {}
        for event in issues.events(github, pull.number):
            if event.event == "labeled" and event.label in present:
                setters[event.label] = event.actor
            elif event.event == "milestoned" and pull.milestone in self.milestones:
                setters[""] = event.actor
        return sorted(set(setters.values()))


def landings(context: Context, marked: dict[int, Issue], trunk: str) -> dict[int, list[str]]:
    """What each landed as on trunk. Remembered, as asking costs an API call and a fetch apiece."""
    github, database = context.github, context.database
    known = syncs.landings(database, github.name)
    present = {
        c.sha for c in context.mirror.repository.commits(s for v in known.values() for s in v)
    }
    found = {}
    for number, issue in marked.items():
        commits = known.get((number, str(issue.closed_at)))
        if commits is None or not present.issuperset(commits):
            pull = pulls.get(github, number)
            commits = list(landed_commits(context, github, pull, trunk))
            # It may have landed since we fetched trunk, so not every "nothing" is final.
            if commits or pull.base.ref in context.policy.sync or _is_abandoned(pull):
                syncs.note_landing(database, github.name, number, str(issue.closed_at), commits)
        found[number] = commits
    return found


def _is_abandoned(pull: Pull) -> bool:
    """A merge bot that closes first pushes within moments."""
    yesterday = datetime.now(UTC) - timedelta(days=1)
    return pull.merged_at is None and pull.closed_at is not None and pull.closed_at < yesterday
