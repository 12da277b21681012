"""One change onto one branch: try the pick, then publish it."""

import hashlib
import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from string import Template

from bot.comments import markdown
from bot.comments.render import render
from bot.evidence.landings import fetch_tip
from bot.flows.backports.announce import announce
from bot.flows.backports.existing import note_route
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.picked_tests import TryPickedTests
from bot.flows.backports.source import PickSource
from bot.git.merge import ConflictKind
from bot.github.model import Pull
from bot.history.landed import pull_request_of
from bot.history.messages import PullRef
from bot.jobs import proposals, writes
from bot.jobs.job import Context
from bot.picking import naming
from bot.picking.pick import Pick, PickOutcome, pick
from bot.store.proposals import ProposalRecord, save

REVERTED_SINCE = "reverted-since"  # the comment that says if a pick's original still stands


@dataclass(frozen=True)
class Prerequisite:
    url: str  # of its pull request, or else of the commit
    number: int | None


@dataclass(frozen=True)
class PickAttempt:
    """A pick that exists only in Sheriff's clone."""

    order: PickRequest
    source: PickSource
    branch: str
    onto: str
    pick: Pick
    included: tuple[Prerequisite, ...]  # picked along with it, on request
    missing: tuple[Prerequisite, ...]  # these would make it clean
    definers: Mapping[str, Prerequisite]  # of the names that the target lacks, by commit

    @property
    def by_hand(self) -> list[str]:
        """The commands that lead a person to the same conflict."""
        commits = " ".join(
            step.source for step in self.pick.steps if step.outcome != PickOutcome.ALREADY_THERE
        )
        remote = self.source.repo.clone_url if self.source.upstream else "origin"
        target, branch = shlex.quote(self.order.target), shlex.quote(self.branch)
        return [
            f"git fetch {shlex.quote(remote)} {self.source.commits[-1]}",
            f"git fetch origin {target}",
            f"git switch --create {branch} FETCH_HEAD",
            f"git cherry-pick -x -m 1 {commits}",
            "# Resolve the conflicts, `git add` the files, then:",
            "git cherry-pick --continue",
            f"git push origin {branch}",
        ]


def branch_for(context: Context, order: PickRequest) -> str:
    template = context.policy.cherry_pick.branch
    number = order.commit[:12] if order.commit else order.number
    return naming.branch_name(template, order.target, number, order.upstream)


def is_superseded(context: Context, pull: Pull, ids: Collection[str]) -> bool:
    """It picked an earlier landing of a pull request that has since landed again under `ids`."""
    record = proposals.record_of(context, pull)
    return record is not None and record.landing not in ids


def trunk_of(context: Context, source: PickSource) -> str:
    """A backport is no better than its original, which trunk may revert."""
    if source.is_for_trunk:
        return source.tip
    repo = source.repo
    return context.mirror.fetch_branch(repo.default_branch, repo.clone_url) or source.tip


def try_pick(context: Context, order: PickRequest, source: PickSource) -> PickAttempt:
    onto, repository = fetch_tip(context, context.github, order.target), context.mirror.repository
    pick_onto = partial(
        pick,
        repository,
        onto=onto,
        trunk=trunk_of(context, source),
        landed_on=None if source.is_for_trunk else source.tip,
        force=order.force,
        committer=proposals.committer(context),
        title=source.title,
        pulls=dict.fromkeys(source.commits, source.landing.pull) if source.landing.pull else None,
    )

    def identified(commit: str) -> Prerequisite:
        pull = pull_request_of(repository, commit, source.repo.full_name, source.tip)
        if pull and pull.may_be(PullRef(source.repo.full_name, pull.number)):
            return Prerequisite(source.repo.pull_url(pull.number), pull.number)
        return Prerequisite(source.repo.commit_url(commit), None)

    result = pick_onto(source.commits)
    included: tuple[Prerequisite, ...] = ()
    needed = tuple(dict.fromkeys(map(identified, result.prerequisites)))
    if needed and order.with_prerequisites:
        whole = pick_onto((*result.prerequisites, *source.commits))
        if whole.outcome == PickOutcome.PICKED:
            result, included, needed = whole, needed, ()
    adders = {name.added_by for name in result.undefined_names if name.added_by}
    definers = {commit: identified(commit) for commit in adders}
    branch = branch_for(context, order)
    return PickAttempt(order, source, branch, onto, result, included, needed, definers)


def can_publish(context: Context, attempt: PickAttempt) -> bool:
    """No draft is opened for a change to nothing but files that the target lacks."""
    result = attempt.pick
    if result.outcome != PickOutcome.CONFLICT or not result.commit:
        return result.outcome == PickOutcome.PICKED
    only_missing = set(result.kinds.values()) == {ConflictKind.MISSING}
    is_empty = only_missing and not context.mirror.repository.diff(attempt.onto, result.commit)
    return context.policy.cherry_pick.on_conflict == "draft" and not is_empty


def publish(context: Context, attempt: PickAttempt, existing: Pull | None) -> Pull:
    """Hold the branch, from the look that found `existing`."""
    assert attempt.pick.commit
    order, conflicts, landing = attempt.order, attempt.pick.conflicts, attempt.source.landing.id
    title, body = _texts(context, attempt)
    proposal = proposals.Proposal(
        attempt.branch, order.target, attempt.pick.commit, title, body, conflicts
    )
    note_route(context, landing, order.target, attempt.branch)
    pull = proposals.propose(context, proposal, existing)
    if proposals.record_of(context, pull) is None:
        announce(context, order, attempt.source, pull)
    elif is_superseded(context, pull, attempt.source.landing.ids):
        writes.comment(context, pull.number, REVERTED_SINCE, render("picking/landed_again"))
    if context.policy.cherry_pick.test_on and not conflicts:
        head = context.mirror.fetch_branch(attempt.branch) or attempt.pick.commit
        repo = context.github.name
        context.enqueue(TryPickedTests(repo=repo, number=pull.number, base=attempt.onto, head=head))
    again = asdict(order) if conflicts else None
    basis = basis_of(context, attempt)
    record = ProposalRecord(pull.number, order.target, list(conflicts), basis, again, landing)
    save(context.database, context.github.name, record)
    return pull


def basis_of(context: Context, attempt: PickAttempt) -> str:
    """The same for two picks that change the same lines, wherever the target has got to."""
    assert attempt.pick.commit
    diff = context.mirror.repository.diff(attempt.onto, attempt.pick.commit)
    changed = (line for line in diff.split("\n") if line.startswith(("+", "-")))
    unlabelled = re.sub("-0-g[0-9a-f]+", "", "\n".join(changed))  # markers name their commits
    return hashlib.sha256(f"{attempt.pick.conflicts} {unlabelled}".encode()).hexdigest()


def _texts(context: Context, attempt: PickAttempt) -> tuple[str, str]:
    policy, source, target = context.policy.cherry_pick, attempt.source, attempt.order.target
    number = source.name.lstrip("#@")
    opening = Template(policy.body).substitute(
        target=markdown.text(target),
        number=number,
        title=markdown.text(source.title),
        url=markdown.url(source.url),
    )
    return (
        naming.pull_title(policy.title, target, number, source.title, source.branch),
        render("picking/pull", opening=markdown.Markdown(opening), attempt=attempt),
    )
