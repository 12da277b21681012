"""Sheriff's own branches and pull requests: for picks, reverts and merges alike."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.comments.render import render
from bot.errors import BadInput, TryLater
from bot.git.merge import MOVED_ASIDE
from bot.git.objects import Identity
from bot.git.rejections import SignaturesRequired
from bot.github import pulls, signed_commits
from bot.github.model import Pull
from bot.github.refusals import Refused
from bot.jobs import signing, writes
from bot.jobs.job import Context
from bot.store import proposals

log = logging.getLogger(__name__)
CONFLICTS_CHECK = "Sheriff / conflicts"


@dataclass(frozen=True)
class Proposal:
    branch: str
    target: str
    commit: str
    title: str
    body: str
    conflicts: tuple[str, ...] = ()  # with any, the pull request is a draft that fails a check


def committer(context: Context) -> Identity:
    login, host = context.github.login, urlsplit(context.github.repo.html_url).hostname
    return Identity(login, f"{login}@users.noreply.{host}")


def pushed_for(context: Context, branch: str, sha: str) -> str | None:
    """The cause for which Sheriff pushed this commit, or None if a person pushed it."""
    return proposals.cause_of_push(context.database, context.github.name, branch, sha)


def is_untouched(context: Context, pull: Pull) -> bool:
    return pushed_for(context, pull.head.ref, pull.head.sha) is not None


def record_of(context: Context, pull: Pull) -> proposals.ProposalRecord | None:
    return proposals.get(context.database, context.github.name, pull.number)


def propose(context: Context, proposal: Proposal, existing: Pull | None = None) -> Pull:
    """Push, then open a pull request or update the `existing` one. Afterwards, save a Record.

    If jobs under other keys may want the branch, hold it from the look to the Record.
    """
    sha = _push(context, proposal)
    if existing is None:
        pull = _open(context, proposal, sha)
    elif existing.body == proposal.body:
        pull = existing
    else:
        pull = pulls.edit(context.github, existing.number, body=proposal.body)
    record = record_of(context, existing) if existing else None
    if proposal.conflicts or (record and record.conflicts):
        report_conflicts(context, pull, sha, proposal.conflicts)
    return pull


def _push(context: Context, proposal: Proposal) -> str:
    mirror, branch = context.mirror, proposal.branch
    tip = mirror.fetch_branch(branch)
    cause = pushed_for(context, branch, tip) if tip else None
    if tip and cause is None:
        raise BadInput(
            f"The branch `{branch}` holds commits that Sheriff did not make, so it was left alone. "
            "Open a pull request from it, or delete it and ask again."
        )
    if tip and cause == context.cause and not mirror.repository.diff(tip, proposal.commit):
        return tip  # an earlier attempt got this far, and another push would start CI again
    commit, github = proposal.commit, context.github
    if context.policy.sign_off:
        commit = signing.signed_off(context, commit, committer(context))
    if not (github.can_sign and signed_commits.are_required(github, proposal.target)):
        try:
            return _send(context, commit, branch, tip)
        except SignaturesRequired:
            if not github.can_sign:
                raise
    return _send(context, signing.signed(context, commit, branch), branch, tip)


def _send(context: Context, commit: str, branch: str, replacing: str | None) -> str:
    # Noted first: after a crash, a commit of ours must not pass for a person's.
    proposals.note_push(context.database, context.github.name, branch, commit, context.cause)
    context.database.flush()
    context.mirror.push(commit, branch, replacing)
    context.note_effect("Would have pushed" if context.policy.dry_run else "Pushed", f"`{branch}`")
    return commit


def _open(context: Context, proposal: Proposal, sha: str) -> Pull:
    texts = proposal.title, proposal.body
    try:
        return pulls.create(
            context.github, proposal.branch, proposal.target, *texts, bool(proposal.conflicts)
        )
    except Refused as refusal:
        if "already exists" in refusal.reason:
            raise TryLater("Another job opened the same pull request.") from refusal
        context.mirror.delete(proposal.branch, standing_at=sha)
        if context.mirror.fetch_branch(proposal.target) is None:
            raise BadInput(f"The branch `{proposal.target}` has just been deleted.") from refusal
        raise


def report_conflicts(
    context: Context, pull: Pull, sha: str, places: Sequence[str], unmarked: Sequence[str] = ()
) -> None:
    """Write the check, and make a draft ready once nothing is left. `unmarked` have no markers."""
    aside = list(filter(MOVED_ASIDE.search, unmarked))
    text = render("picking/conflicts_check", places=places, unmarked=unmarked, aside=aside)
    title, _, summary = text.partition("\n\n")
    is_clean = not (places or unmarked)
    writes.check(
        context, sha, CONFLICTS_CHECK, "success" if is_clean else "failure", title, summary
    )
    done = f"marked-ready/{pull.number}"  # only once: a person may make it a draft again
    if is_clean and pull.draft and not context.state.get(done, bool):
        try:
            pulls.mark_ready(context.github, pull)
        except Refused as refusal:
            log.warning("%s: #%s stays a draft: %s", context.cause, pull.number, refusal)
        context.state.put(done, bool, True)
