"""The check that a conflicted pull request of Sheriff's has been resolved."""

from bot.github import pulls
from bot.github.model import Pull
from bot.jobs.job import Context, OnThread
from bot.jobs.proposals import is_untouched, record_of, report_conflicts
from bot.picking.markers import Marker, leftover_markers, untouched_conflicts
from bot.store import proposals


class CheckMarkers(OnThread):
    """Looks at a person's push to a pull request that Sheriff opened with conflicts."""

    name = "check-markers"

    def try_at_once(self, context: Context) -> bool:
        return proposals.get(context.database, self.repo, self.number) is None

    def run(self, context: Context) -> None:
        record = proposals.get(context.database, self.repo, self.number)
        if not (record and record.conflicts):
            return
        pull = pulls.get(context.github, self.number)
        if not is_untouched(context, pull) and (found := unresolved(context, pull)):
            markers, unmarked = found
            places = tuple(f"{marker.path}:{marker.line}" for marker in markers)
            report_conflicts(context, pull, pull.head.sha, places, unmarked)


def unresolved(context: Context, pull: Pull) -> tuple[tuple[Marker, ...], list[str]] | None:
    """The markers that are left, and the conflicts without any. None if its commits are gone."""
    mirror, record = context.mirror, record_of(context, pull)
    base, head = mirror.fetch_branch(pull.base.ref), mirror.fetch_commit(pull.head.sha)
    if not (base and head and record):
        return None
    drafts = drafts_of(context, pull)
    return (
        leftover_markers(mirror.repository, base, head, drafts=drafts),
        untouched_conflicts(mirror.repository, base, head, drafts, record.conflicts),
    )


def drafts_of(context: Context, pull: Pull) -> list[str]:
    """The commits that Sheriff pushed to it: the one that it still builds on, or else all."""
    mirror = context.mirror
    pushed = proposals.pushed_to(context.database, context.github.name, pull.head.ref)
    drafts = [sha for sha in pushed if mirror.repository.find(sha) or mirror.fetch_commit(sha)]
    head = mirror.fetch_commit(pull.head.sha)
    return [sha for sha in drafts if head and mirror.repository.is_ancestor(sha, head)] or drafts
