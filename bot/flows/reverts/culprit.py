"""A commit that is proven to break a branch, and what its pull request is told."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.confirm.judge import Confirmation
from bot.errors import BadInput, TryLater
from bot.evidence.change import Change
from bot.evidence.landings import fetch_source, pull_of
from bot.experiments import experiments
from bot.flows.reverts.proposal import RevertProposal
from bot.flows.reverts.timeline import Timeline
from bot.git.repository import Commit
from bot.github import pulls
from bot.github.refusals import NotFound
from bot.history.branch import status_on
from bot.history.messages import is_revert
from bot.jobs import writes
from bot.jobs.job import Context
from bot.picking.revert import RevertOutcome
from bot.store import breakages, pauses
from bot.trunk.breakage import Breakage, health
from bot.trunk.ruling import RevertPreconditions

_DAY = 86_400


@dataclass(frozen=True)
class Culprit:
    context: Context
    breakage: Breakage
    sha: str
    tip: str  # of the branch

    @cached_property
    def commit(self) -> Commit:
        self.context.mirror.fetch_commit(self.sha)
        return self.context.mirror.repository.commit(self.sha)

    @cached_property
    def reverter(self) -> Commit | None:
        return status_on(self.context.mirror.repository, self.tip, [self.commit]).revert

    @cached_property
    def revert_proposal(self) -> RevertProposal | None:
        """None unless the commit is part of what a pull request into the branch has landed."""
        number = pull_of(self.context, self.commit.sha, self.tip)
        try:
            source = fetch_source(self.context, number) if number else None
        except NotFound:  # the number in the commit's subject was an issue's
            return None
        if source is None or self.sha not in source.commits:
            return None
        if (None if source.is_for_trunk else source.pull.base.ref) != self.breakage.branch:
            return None
        return RevertProposal(self.context, source, f"It makes {self.breakage.test} fail.")

    def charge(self) -> RevertPreconditions:
        """CI is asked last and afresh, so that its answer is the newest of all."""
        context, revert_proposal, policy = (
            self.context,
            self.revert_proposal,
            self.context.policy.trunk,
        )
        pull, landing = (
            (revert_proposal.source.pull, revert_proposal.source.commits[-1])
            if revert_proposal
            else (None, "")
        )
        claims = breakages.claims(context.database, context.github.name)
        begun = any((each.landing, each.breakage) == (landing, self.breakage.id) for each in claims)
        above = revert_proposal.above if revert_proposal else ()
        taken_out = [*filter(None, [pull]), *(pulls.get(context.github, each) for each in above)]
        labels = {label.name.lower() for each in taken_out for label in each.labels}
        undone = (
            revert_proposal and revert_proposal.result.outcome is RevertOutcome.ALREADY_REVERTED
        )
        today = [each for each in claims if each.at > time.time() - _DAY]
        return RevertPreconditions(
            reverted=bool(self.reverter or undone),
            told=not begun and any(each.landing == landing for each in claims),
            revert_open=not begun and bool(revert_proposal and revert_proposal.standing),
            has_pull=pull is not None,
            is_revert=is_revert(self.commit.message) or bool(pull and is_revert(pull.title)),
            opted_out=policy.opt_out_label.lower() in labels,
            left_today=policy.culprits_per_day - len(today) + begun,
            still_red=self._is_still_red(),
        )

    def tell(self) -> Breakage:
        """Comment on the pull request, after opening its revert if that is the setting."""
        context, revert_proposal = self.context, self.revert_proposal
        assert revert_proposal
        database, repo, landing = (
            context.database,
            context.github.name,
            revert_proposal.source.commits[-1],
        )
        if pauses.get(database, repo):
            raise TryLater("Sheriff has just been paused.")
        breakages.claim(database, repo, breakages.Claim(landing, self.breakage.id, time.time()))
        grounds, told = proof(context, self.breakage), replace(self.breakage, told=True)
        declined = revert_proposal.earlier and not revert_proposal.standing
        frozen = context.policy.is_frozen(revert_proposal.target)
        if context.policy.trunk.action == "revert" and not (declined or frozen):
            told = _with_revert(told, revert_proposal, grounds)
        facts = {"breakage": told, "revert_proposal": revert_proposal, "grounds": grounds}
        confirmation = _confirmation(context, told)
        text = render("trunk/culprit", **facts, confirmation=confirmation, repo=context.github.repo)
        number = revert_proposal.source.pull.number
        named = (replace(each, pull=number, is_pull_certain=True) for each in told.suspects)
        told = replace(told, suspects=tuple(named))
        try:
            comment = writes.comment(context, number, f"culprit/{landing}", text)
        except BadInput as refusal:  # a locked thread, say
            context.note_refusal(refusal)
            return replace(told, obstacle=f"Sheriff could not comment there. {refusal}")
        return replace(told, comment=comment.html_url)

    def _is_still_red(self) -> bool:
        timeline = Timeline(self.context, self.breakage.branch)
        return health(timeline.health_of_jobs(self.breakage), timeline.line).red is not None


def proof(context: Context, breakage: Breakage) -> Markdown:
    """How we know a breakage's culprit, with the diagnosis."""
    assert breakage.culprit
    repo = context.github.repo
    change = Change(context, breakage.culprit, breakage.branch or repo.default_branch)
    return render(
        "trunk/proof",
        repo=repo,
        breakage=breakage,
        confirmation=_confirmation(context, breakage),
        finding=replace(change.blamed(breakage.finding), advice=""),  # the next step is a revert
        files=f"{repo.html_url}/blob/{breakage.culprit}",
    )


def _confirmation(context: Context, breakage: Breakage) -> Confirmation | None:
    experiment = experiments.read(context, breakage.experiment or "")
    return experiment.confirmation if experiment else None


def _with_revert(
    breakage: Breakage, revert_proposal: RevertProposal, grounds: Markdown
) -> Breakage:
    if revert_proposal.result.conflicts and not revert_proposal.standing:
        return replace(breakage, obstacle="The revert conflicts with later changes.")
    try:
        return replace(breakage, revert=revert_proposal.publish(grounds).number)
    except BadInput as refusal:
        revert_proposal.context.note_refusal(refusal)
        return replace(breakage, obstacle=f"Sheriff could not open the revert. {refusal}")
