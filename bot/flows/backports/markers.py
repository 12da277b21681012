"""The check for conflict markers that a person's push has left behind."""

from bot.github import pulls
from bot.jobs.job import Context, OnThread
from bot.jobs.proposals import is_untouched, report_markers
from bot.picking.markers import leftover_markers
from bot.store import proposals


class CheckMarkers(OnThread):
    """Looks at a person's push to a pull request that Sheriff opened with conflicts."""

    name = "check-markers"

    def run(self, context: Context) -> None:
        record = proposals.get(context.database, self.repo, self.number)
        if not (record and record.conflicts):
            return
        pull = pulls.get(context.github, self.number)
        if is_untouched(context, pull):
            return
        base = context.mirror.fetch_branch(pull.base.ref)
        head = context.mirror.fetch_commit(pull.head.sha)
        if base and head:
            markers = leftover_markers(context.mirror.repository, base, head)
            report_markers(
                context, head, tuple(f"{marker.path}:{marker.line}" for marker in markers)
            )
