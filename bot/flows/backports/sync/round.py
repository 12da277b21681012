"""One sync of one branch: what its four chores share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

from bot.config.sync import BranchSync
from bot.errors import BadInput
from bot.evidence.landings import fetch_tip
from bot.flows.backports import places
from bot.flows.backports.existing import ExistingBackports, note_route
from bot.github import pulls
from bot.github.model import Pull
from bot.history.branch import status_on
from bot.history.landing import Presence
from bot.jobs import proposals, writes
from bot.jobs.job import Context
from bot.picking.sync.rows import RowState, SyncRow
from bot.store.proposals import ProposalRecord, save

_FULL = {False: "full", True: "drafts-full"}  # by whether the pull request would conflict
_MOST_FAILURES = 10  # past this the cause is a common one, and each attempt may push and start CI


@dataclass
class SyncRound:
    context: Context
    branch: str
    tip: str
    only_plan: bool
    ours: dict[str, Pull]  # the newest from each of this repository's branches
    from_forks: list[Pull]
    planned: Counter[bool] = field(default_factory=Counter)  # by whether they conflict
    failures: int = 0

    @classmethod
    def begin(cls, context: Context, branch: str, only_plan: bool) -> Self:
        # Listed before the fetch, so that the tip holds whatever the list calls merged.
        listed = pulls.into(context.github, branch)
        tip = fetch_tip(context, context.github, branch)
        ours = {pull.head.ref: pull for pull in reversed(listed) if not pull.from_fork}
        return cls(context, branch, tip, only_plan, ours, [p for p in listed if p.from_fork])

    @property
    def settings(self) -> BranchSync:
        return self.context.policy.sync[self.branch]

    @property
    def opened(self) -> list[Pull]:
        """Sheriff's open pull requests, each of which takes a place."""
        login = self.context.github.login
        return [pull for pull in self.ours.values() if (pull.state, pull.author) == ("open", login)]

    @cached_property
    def can_write(self) -> Callable[[str], bool]:
        return cache(self.context.github.can_write)

    def backports(self) -> ExistingBackports:
        return ExistingBackports(self.context, self.branch, [*self.ours.values(), *self.from_forks])

    def obstacle(self, conflicted: bool = False) -> str | None:
        """Why no further pull request may be opened, if so."""
        if self.settings.frozen:
            return "frozen"
        if self.failures >= _MOST_FAILURES:
            return "failing"
        taken = places.taken(self.context, self.opened, conflicted) + self.planned[conflicted]
        return _FULL[conflicted] if taken >= self.settings.places(conflicted) else None

    def without_place(self, row: SyncRow, why: str, conflicts: tuple[str, ...]) -> SyncRow:
        state = RowState.CONFLICTED if why == _FULL[True] else row.state
        return replace(row, state=state, why=why, details=conflicts)

    def may_update(self, pull: Pull) -> bool:
        if self.only_plan or self.settings.frozen or pull.state != "open":
            return False
        return proposals.is_untouched(self.context, pull)

    def standing(self, row: SyncRow, pull: Pull) -> SyncRow:
        """The row for a pull request that exists."""
        row = replace(row, pull=pull.number)
        if pull.base.ref != self.branch:
            return replace(row, state=RowState.DECLINED, why="retargeted")
        if pull.merged_at:
            return self._merged(row, pull)
        if pull.state != "open":
            return replace(row, state=RowState.DECLINED, why="closed")
        record = proposals.record_of(self.context, pull)
        if record and places.is_conflicted(self.context, pull):
            return replace(row, state=RowState.CONFLICTED, details=tuple(record.conflicts))
        return replace(row, state=RowState.OPEN)

    def open(
        self, row: SyncRow, branch: str, conflicts: tuple[str, ...], publish: Callable[[], Pull]
    ) -> SyncRow:
        """Call `publish`, unless this is only a plan. Its failure stops nothing else."""
        if self.only_plan:
            self.planned[bool(conflicts)] += 1
            state = RowState.CONFLICTED if conflicts else RowState.WAITING
            return replace(row, state=state, why="planned", details=conflicts)
        # A request may have opened one since we listed them, or a person changed the base of ours.
        pull = next(iter(pulls.from_branch(self.context.github, branch)), None)
        listed = self.ours.get(branch)
        if pull is None or (listed and (listed.number, listed.state) == (pull.number, pull.state)):
            try:
                with writes.on_places(self.context, self.branch):
                    if not (pull and pull.state == "open") and self._is_full(bool(conflicts)):
                        return self.without_place(row, _FULL[bool(conflicts)], conflicts)
                    pull = publish()
            except BadInput as problem:
                self.failures += 1
                self.context.note_refusal(problem)
                return row.failed(problem)
        if pull.base.ref == self.branch:
            self.ours[branch] = pull
        return self.standing(row, pull)

    def offer(
        self, row: SyncRow, proposal: proposals.Proposal, basis: str, landing: str | None = None
    ) -> SyncRow:
        """Open the proposal, or bring its pull request up to date if the `basis` has changed."""
        context, existing = self.context, self.ours.get(proposal.branch)
        if existing is None and (obstacle := self.obstacle(bool(proposal.conflicts))):
            return self.without_place(row, obstacle, proposal.conflicts)
        if existing and not self._is_outdated(existing, basis):
            return self.standing(row, existing)

        def publish() -> Pull:
            if landing:
                note_route(context, landing, self.branch, proposal.branch)
            pull = proposals.propose(context, proposal, existing)
            record = ProposalRecord(
                pull.number, self.branch, list(proposal.conflicts), basis, None, landing
            )
            save(context.database, context.github.name, record)
            return pull

        return self.open(row, proposal.branch, proposal.conflicts, publish)

    def series(self, stem: str) -> tuple[str, Pull | None]:
        """For work that recurs: the branch to use now, and the last pull request that merged."""
        count, merged = 1, None
        while (pull := self.ours.get(f"{stem}-{count}")) and pull.merged_at:
            count, merged = count + 1, pull
        return f"{stem}-{count}", merged

    def _merged(self, row: SyncRow, pull: Pull) -> SyncRow:
        """It may have merged in a shape that git does not know for the change, and been undone."""
        repository = self.context.mirror.repository
        merged = repository.commits(filter(None, [pull.merge_commit_sha]))
        status = status_on(repository, self.tip, merged) if merged else None
        if status is None or status.presence is not Presence.REVERTED:
            return replace(row, state=RowState.PICKED)
        evidence = self.context.github.repo.commit_url(
            status.revert.sha if status.revert else self.tip
        )
        return replace(row, state=RowState.REVERTED, why="reverted-on-branch", evidence=evidence)

    def require_history_with(self, trunk: str) -> None:
        if self.context.mirror.repository.are_unrelated(self.tip, trunk):
            raise BadInput(
                f"`{self.branch}` shares no history with trunk, so Sheriff can't tell what it "
                "lacks. Check its name in Sheriff's settings."
            )

    def _is_full(self, conflicted: bool) -> bool:
        """Labels may have taken places since the list was made."""
        now = pulls.into(self.context.github, self.branch, state="open")
        return places.taken(self.context, now, conflicted) >= self.settings.places(conflicted)

    def _is_outdated(self, pull: Pull, basis: str) -> bool:
        record = proposals.record_of(self.context, pull)
        return self.may_update(pull) and not (record and record.basis == basis)
