"""Which release branches have been deleted, so that the release page can drop them."""

from collections.abc import Iterable

from bot.config.file import Config
from bot.jobs.job import Context, Job
from bot.store import proposals, unopened
from bot.store.reports.releases import DELETED, release_records


class NoteDeletedBranches(Job):
    """A branch has been made or deleted. Events come in any order, so git is asked."""

    name = "note-deleted-branches"
    only_for_dashboard = True
    branch: str | None = None  # none in the hourly round

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Job]]:
        return [("43 * * * *", cls(repo=repo)) for repo in config.repositories]

    @property
    def key(self) -> str:
        return self.name

    def try_at_once(self, context: Context) -> bool:
        return self.branch is not None and not is_release(context, self.branch)

    def run(self, context: Context) -> None:
        records = release_records(context.database, self.repo)
        named = {*records.branches, *context.policy.sync}
        if named and not self.try_at_once(context):
            gone = named - context.mirror.branches().keys()
            context.state.put(DELETED, list[str], sorted(gone))


def is_release(context: Context, branch: str) -> bool:
    """Whether the release page has, or had, anything to say of it."""
    database, repo = context.database, context.github.name
    return bool(
        branch in context.policy.sync
        or proposals.onto(database, repo, branch)
        or unopened.onto(database, repo, branch)
    )
