"""One sync of one branch: what its four chores share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from bot.config.sync import BranchSync
from bot.errors import BadInput
from bot.flows import proposals
from bot.flows.job import Context
from bot.flows.picking.source import fetch_tip
from bot.github import pulls
from bot.github.model import Pull
from bot.picking.sync.rows import Row, State
from bot.store.proposals import Record, save


@dataclass
class Round:
    context: Context
    branch: str
    tip: str
    only_plan: bool
    ours: dict[str, Pull] = field(default_factory=dict)  # the newest from each of our branches
    planned: int = 0

    @classmethod
    def begin(cls, context: Context, branch: str, only_plan: bool) -> Self:
        # Listed before the fetch, so that the tip holds whatever the list calls merged.
        listed = [pull for pull in pulls.into(context.github, branch) if not pull.from_fork]
        ours = {pull.head.ref: pull for pull in reversed(listed)}
        return cls(context, branch, fetch_tip(context, context.github, branch), only_plan, ours)

    @property
    def settings(self) -> BranchSync:
        return self.context.policy.sync[self.branch]

    def obstacle(self) -> str | None:
        """Why no further pull request may be opened, if so."""
        login = self.context.github.login
        opened = sum(pull.state == "open" and pull.author == login for pull in self.ours.values())
        if self.settings.frozen:
            return "frozen"
        return "full" if opened + self.planned >= self.settings.max_open_prs else None

    def is_interrupted(self, pull: Pull) -> bool:
        return (
            pull.state == "open"
            and proposals.is_untouched(self.context, pull)
            and proposals.record_of(self.context, pull) is None
        )

    def standing(self, row: Row, pull: Pull) -> Row:
        """The row for a pull request that exists."""
        row = replace(row, pull=pull.number)
        if pull.merged_at:
            return replace(row, state=State.PICKED)
        if pull.state != "open":
            return replace(row, state=State.DECLINED, why="closed")
        record = proposals.record_of(self.context, pull)
        if record and record.conflicts and proposals.is_untouched(self.context, pull):
            return replace(row, state=State.CONFLICTED, details=tuple(record.conflicts))
        return replace(row, state=State.OPEN)

    def open(self, row: Row, conflicts: tuple[str, ...], publish: Callable[[], Pull]) -> Row:
        """Call `publish`, unless this is only a plan. Its failure stops nothing else."""
        if self.only_plan:
            self.planned += 1
            state = State.CONFLICTED if conflicts else State.WAITING
            return replace(row, state=state, why="planned", details=conflicts)
        try:
            pull = publish()
        except BadInput as problem:
            return replace(row, state=State.FAILED, details=(str(problem),))
        self.ours[pull.head.ref] = pull
        return self.standing(row, pull)

    def offer(self, row: Row, proposal: proposals.Proposal, basis: str) -> Row:
        """Open the proposal, or bring its pull request up to date if the `basis` has changed."""
        context, existing = self.context, self.ours.get(proposal.branch)
        if existing is None and (obstacle := self.obstacle()):
            return replace(row, why=obstacle)
        if existing and not self._is_outdated(existing, basis):
            return self.standing(row, existing)

        def publish() -> Pull:
            pull = proposals.propose(context, proposal, existing)
            record = Record(pull.number, self.branch, list(proposal.conflicts), basis)
            save(context.database, context.github.name, record)
            return pulls.get(context.github, pull.number) if existing else pull

        return self.open(row, proposal.conflicts, publish)

    def series(self, stem: str) -> tuple[str, Pull | None]:
        """For work that recurs: the branch to use now, and the last pull request that merged."""
        count, merged = 1, None
        while (pull := self.ours.get(f"{stem}-{count}")) and pull.merged_at:
            count, merged = count + 1, pull
        return f"{stem}-{count}", merged

    def _is_outdated(self, pull: Pull, basis: str) -> bool:
        if self.only_plan or self.settings.frozen or pull.state != "open":
            return False
        record = proposals.record_of(self.context, pull)
        return proposals.is_untouched(self.context, pull) and not (record and record.basis == basis)
