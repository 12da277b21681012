"""One landed pull request onto one branch: try the pick, then publish it."""

import hashlib
import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from string import Template

from bot.comments import markdown
from bot.comments.render import render
from bot.evidence.landings import SourcePull, fetch_tip
from bot.flows.backports.announce import announce
from bot.flows.backports.existing import note_route
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.picked_tests import TryPickedTests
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
    source: SourcePull
    branch: str
    onto: str
    pick: Pick
    included: tuple[Prerequisite, ...]  # picked along with it, on request
    missing: tuple[Prerequisite, ...]  # these would make it clean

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
    return naming.branch_name(template, order.target, order.number, order.upstream)


def is_superseded(context: Context, pull: Pull, commits: Sequence[str]) -> bool:
    """It picked an earlier landing of a pull request that has since landed again as `commits`."""
    record = proposals.record_of(context, pull)
    return record is not None and record.landing != commits[-1]


def try_pick(context: Context, order: PickRequest, source: SourcePull) -> PickAttempt:
    onto, repository = fetch_tip(context, context.github, order.target), context.mirror.repository
    trunk, landed_on = source.trunk, None
    if not source.is_for_trunk:  # a backport is no better than its original, which trunk may revert
        default = context.mirror.fetch_branch(source.repo.default_branch, source.repo.clone_url)
        trunk, landed_on = default or trunk, trunk

    def try_pick(*commits: str) -> Pick:
        who, force = proposals.committer(context), order.force
        return pick(
            repository, commits, onto, trunk=trunk, landed_on=landed_on, force=force, committer=who
        )

    def identified(commit: str) -> Prerequisite:
        pull = pull_request_of(repository, commit, source.repo.full_name, source.trunk)
        if pull and pull.may_be(PullRef(source.repo.full_name, pull.number)):
            return Prerequisite(source.repo.pull_url(pull.number), pull.number)
        return Prerequisite(source.repo.commit_url(commit), None)

    result = try_pick(*source.commits)
    needed = tuple(dict.fromkeys(map(identified, result.prerequisites)))
    attempt = PickAttempt(order, source, branch_for(context, order), onto, result, (), needed)
    if needed and order.with_prerequisites:
        whole = try_pick(*result.prerequisites, *source.commits)
        if whole.outcome == PickOutcome.PICKED:
            return replace(attempt, pick=whole, included=needed, missing=())
    return attempt


def can_publish(context: Context, attempt: PickAttempt) -> bool:
    drafts = context.policy.cherry_pick.on_conflict == "draft"
    return attempt.pick.outcome == PickOutcome.PICKED or (bool(attempt.pick.conflicts) and drafts)


def publish(context: Context, attempt: PickAttempt, existing: Pull | None) -> Pull:
    """Hold the branch, from the look that found `existing`."""
    assert attempt.pick.commit
    order, conflicts, landing = attempt.order, attempt.pick.conflicts, attempt.source.commits[-1]
    title, body = _texts(context, attempt)
    proposal = proposals.Proposal(
        attempt.branch, order.target, attempt.pick.commit, title, body, conflicts
    )
    note_route(context, landing, order.target, attempt.branch)
    pull = proposals.propose(context, proposal, existing)
    if proposals.record_of(context, pull) is None:
        announce(context, order, attempt.source, pull)
    elif is_superseded(context, pull, attempt.source.commits):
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
    pull, number = source.pull, source.name.removeprefix("#")
    opening = Template(policy.body).substitute(
        target=markdown.text(target),
        number=number,
        title=markdown.text(pull.title),
        url=markdown.url(pull.html_url),
    )
    return (
        naming.pull_title(policy.title, target, number, pull.title, pull.base.ref),
        render("picking/pull", opening=markdown.Markdown(opening), attempt=attempt),
    )
