"""Which commits a command means, and whether their code has been approved to run."""

from dataclasses import dataclass

from bot.commands.audit import Audit
from bot.commands.bisect import Bisect
from bot.commands.confirm import Confirm
from bot.commands.fix import Fix
from bot.errors import BadInput
from bot.evidence.change import Change
from bot.evidence.landings import SourcePull, fetch_source
from bot.git.repository import Repository
from bot.github.model import Pull
from bot.jobs.asked import Asked
from bot.jobs.job import Context


@dataclass(frozen=True)
class CommitRange:
    base: str
    head: str
    branch: str  # where CI ran for these commits
    pull: Pull | None = None  # unless they have landed


def find_range(
    context: Context, asked: Asked, command: Confirm | Bisect | Fix | Audit
) -> CommitRange:
    repository, trunk = context.mirror.repository, context.github.repo.default_branch
    if not asked.on_pull:
        for branch in (trunk, *(context.policy.sync if command.sha else ())):
            tip = context.mirror.fetch_branch(branch)
            if tip and (head := _within(repository, command.sha or tip, tip)):
                return _landed(repository, (head,), branch)
        others = " or on a branch under `sync`" if context.policy.sync else ""
        raise BadInput(
            f"`{command.sha}` is not on `{trunk}`{others}. "
            "To test a pull request's commit, ask there."
        )
    source = fetch_source(context, asked.number)
    branch = trunk if source.pull.base.ref.startswith("gh/") else source.pull.base.ref
    if command.sha and (head := _within(repository, command.sha, source.trunk)):
        return _landed(repository, (head,), branch)
    if source.commits and not command.sha:
        return _landed(repository, source.commits, branch)
    return _proposed(context, source, command)


def _landed(repository: Repository, commits: tuple[str, ...], branch: str) -> CommitRange:
    if parents := repository.commit(commits[0]).parents:
        return CommitRange(parents[0], commits[-1], branch)
    raise BadInput(f"`{commits[0][:7]}` has no parent to compare it with. Name a later commit.")


def _proposed(
    context: Context, source: SourcePull, command: Confirm | Bisect | Fix | Audit
) -> CommitRange:
    pull, repository = source.pull, context.mirror.repository
    # Whoever owns the fork can push at any moment, and can forge a commit with a given short id.
    if pull.from_fork and len(command.sha or "") < len(pull.head.sha):
        raise BadInput(
            "This pull request comes from a fork, so its code runs only at a commit that you name "
            f"in full. Review `{pull.head.sha[:7]}`, then post `{_naming(pull.head.sha, command)}`."
        )
    context.mirror.fetch_commit(pull.head.sha)
    head = _within(repository, command.sha or pull.head.sha, pull.head.sha)
    if head is None:
        raise BadInput(
            f"`{command.sha}` is not in this pull request, whose head is `{pull.head.sha[:7]}`. "
            "Name one of its commits."
        )
    return own_commits(context, source, head)


def own_commits(context: Context, source: SourcePull, head: str) -> CommitRange:
    """A pull request's own changes up to `head`, which must have been fetched."""
    pull = source.pull
    base = Change(context, head, pull.base.ref, pull).merge_base
    if base in (None, head):
        raise BadInput(f"`{head[:7]}` has no base to compare it with. Rebase it, and ask again.")
    return CommitRange(str(base), head, pull.head.ref, pull)


def _within(repository: Repository, sha: str, tip: str) -> str | None:
    found = repository.find(sha.lower())
    return found if found and repository.is_ancestor(found, tip) else None


def _naming(sha: str, command: Confirm | Bisect | Fix | Audit) -> str:
    if isinstance(command, Audit):
        return f"!audit {sha}"
    tests = (f'"{test}"' if " " in test else test for test in command.tests)
    device = ("--device", command.device) if command.device else ()
    flags = ["--narrow"] * command.narrow + ["--keep-tests"] * command.keep_tests
    return " ".join([f"!{command.word}", sha, *tests, *device, *flags])
