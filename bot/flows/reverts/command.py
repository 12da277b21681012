"""`!revert`."""

from bot.ci.verdicts import Outcome
from bot.commands.revert import Revert
from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.diagnosis.assessment import assess
from bot.errors import BadInput, RateLimited, TryLater
from bot.evidence.change import Change
from bot.evidence.gather import Gatherer
from bot.evidence.landings import fetch_source
from bot.evidence.reading import rules_of
from bot.flows.reverts.culprit import proof
from bot.flows.reverts.proposal import RevertProposal
from bot.flows.reverts.watch import KEY
from bot.jobs.asked import Asked
from bot.jobs.job import Context, Job
from bot.picking.revert import RevertOutcome
from bot.store import breakages


def revert(context: Context, asked: Asked, command: Revert) -> None:
    if not asked.on_pull:
        raise BadInput("An issue has nothing to revert. Post `!revert` on the pull request.")
    context.enqueue(RevertPull(repo=context.github.name, asked=asked, command=command))


class RevertPull(Job):
    name = "revert-pull"
    asked: Asked
    command: Revert

    @property
    def key(self) -> str:
        return KEY

    def run(self, context: Context) -> None:
        source = fetch_source(context, self.asked.number)
        if not source.commits:
            state = "is open" if source.pull.state == "open" else "was closed without landing"
            raise BadInput(f"This pull request {state}, so there is nothing to revert.")
        revert_proposal = RevertProposal(context, source, self.command.reason.strip())
        outcome, pull = revert_proposal.result.outcome, None
        if revert_proposal.result.commit and (
            outcome is RevertOutcome.REVERTED or revert_proposal.standing
        ):
            facts = {"asked": self.asked, "command": self.command}
            grounds = render(
                "trunk/request", **facts, diagnosis=_diagnosis(context, revert_proposal)
            )
            pull = revert_proposal.publish(grounds)
        elif revert_proposal.result.conflicts:
            context.note_refusal("The revert conflicts with later changes.")
        reply = render(
            "trunk/reply", revert_proposal=revert_proposal, pull=pull, repo=context.github.repo
        )
        self.asked.reply(context, reply)

    def give_up(self, context: Context, reason: str) -> None:
        self.asked.refuse(context, reason)


def _diagnosis(context: Context, revert_proposal: RevertProposal) -> Markdown:
    """The watch's proof if it has one, and otherwise what CI's logs say."""
    for breakage in breakages.unrecovered(context.database, context.github.name):
        if breakage.culprit in revert_proposal.source.commits:
            return proof(context, breakage)
    change = Change(context, revert_proposal.source.commits[-1], revert_proposal.target)
    try:
        assessment = assess(Gatherer(change).facts(), change.blamed, rules_of(context))
    except RateLimited:  # nothing else would get through either
        raise
    except (BadInput, TryLater) as problem:  # a revert is urgent, and its reason has been given
        return render("trunk/undiagnosed", problem=problem)
    return render(
        "trunk/from_logs",
        findings=assessment.with_outcome(Outcome.NEW, Outcome.UNKNOWN),
        sha=change.sha,
        files=f"{context.github.repo.html_url}/blob/{change.sha}",
    )
