"""`sheriff pick`: cherry-pick onto other branches without checking them out."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

import click

from bot.errors import BadInput
from bot.git.branches import configured_identity, create_branch
from bot.git.merge import ConflictKind, Unmergeable
from bot.git.repository import GitFailed, Repository
from bot.picking import pick as picking
from bot.picking.pick import Pick, PickOutcome

_KINDS = {
    ConflictKind.BINARY: " (can't be merged by lines; left as it was)",
    ConflictKind.MISSING: " (not on the target; left out)",
    ConflictKind.DELETED: " (deleted by the change; left as it was)",
}


@dataclass(frozen=True)
class _Result:
    onto: str
    pick: Pick
    branch: str | None = None


@click.command()
@click.argument("revisions", metavar="REV|PR_URL...", nargs=-1, required=True)
@click.option(
    "--onto",
    "targets",
    metavar="REV",
    multiple=True,
    required=True,
    help="A target; repeat for more.",
)
@click.option(
    "--repo", type=click.Path(path_type=Path), default=".", help="The repository, bare or not."
)
@click.option("--trunk", metavar="REV", help="Where reverts are looked for.  [default: HEAD]")
@click.option("--dry-run", is_flag=True, help="Make no branch.")
@click.option("--force", is_flag=True, help="Pick what was reverted, or seems to be there.")
@click.option("--json", "as_json", is_flag=True, help="Print for a program.")
def pick(
    revisions: tuple[str, ...],
    targets: tuple[str, ...],
    repo: Path,
    trunk: str | None,
    dry_run: bool,
    force: bool,
    as_json: bool,
) -> int:
    """Cherry-pick commits onto each target, as a new branch.

    A pull request's URL stands for what it landed, which is fetched if need be.
    The work tree and the index are never touched. Exits 1 on a conflict or a reverted change.
    """
    repository = Repository.open(repo)
    try:
        # Branches are made last, so that a failure leaves nothing half done.
        tips = [repository.resolve(target) for target in targets]
        commits, landed_on = _commits(repository, revisions)
        trunk = (
            (landed_on or repository.find("HEAD")) if trunk is None else repository.resolve(trunk)
        )
        committer = configured_identity(repository)
        results = []
        for target, tip in zip(targets, tips, strict=True):
            try:
                made = picking.pick(
                    repository, commits, tip, trunk=trunk, force=force, committer=committer
                )
            except Unmergeable as crash:
                raise BadInput(f"Can't pick onto {target}: {crash}") from crash
            results.append(_Result(target, made))
        if not dry_run:
            pairs = zip(results, tips, strict=True)
            results = [_on_a_branch(repository, result, commits, tip) for result, tip in pairs]
    except GitFailed as failure:
        raise BadInput(f"Can't pick in {repo}: {failure}") from failure

    if as_json:
        click.echo(json.dumps({"results": [_as_json(result) for result in results]}, indent=2))
    else:
        for line in (line for result in results for line in _describe(repository, result)):
            # Subjects and paths may hold a terminal's escape codes.
            click.echo("".join(each if each.isprintable() else "?" for each in line))
    return int(any(r.pick.outcome in (PickOutcome.CONFLICT, PickOutcome.REVERTED) for r in results))


def _commits(repository: Repository, revisions: Sequence[str]) -> tuple[list[str], str | None]:
    """With the tip, on GitHub, of the branch that any pull request among them landed on."""
    commits: list[str] = []
    tip = None
    for revision in revisions:
        if revision.startswith(("https://", "http://")):
            landed, tip = _landed_by(repository, revision)
            commits += landed
        else:
            commits.append(repository.resolve(revision))
    return commits, tip


def _landed_by(repository: Repository, url: str) -> tuple[Sequence[str], str]:
    from bot.github import links
    from bot.serverless.pull_requests import fetch_landed  # it loads most of Sheriff

    if links.parse_commit(url) or (link := links.parse(url)) is None or link.kind != "pull":
        raise BadInput(f"{url!r} is not a pull request's address. Give that, or a commit's id.")
    try:
        return fetch_landed(link, repository)
    except BadInput as refusal:
        raise BadInput(f"{link.repo}#{link.id}: {refusal}") from None


def _on_a_branch(
    repository: Repository, result: _Result, commits: Sequence[str], tip: str
) -> _Result:
    if result.pick.commit is None:
        return result
    target = "-".join(re.findall(r"\w+(?:\.(?!lock)\w+)*", result.onto))[:80]
    name = f"cherry-pick/{commits[-1][:8]}-onto-{target or tip[:8]}"
    branch, commit = create_branch(repository, name, result.pick.commit, tip)
    return _Result(result.onto, replace(result.pick, commit=commit), branch)


def _as_json(result: _Result) -> dict[str, object]:
    made = result.pick
    return {
        "onto": result.onto,
        "outcome": made.outcome,
        "branch": result.branch,
        "commit": made.commit,
        "tree": made.tree,
        "conflicts": made.conflicts,
        "prerequisites": made.prerequisites,
        "undefined_names": [vars(name) for name in made.undefined_names],
        "evidence": made.evidence,
        "reverted_on_trunk": made.missing_revert and made.missing_revert.revert,
    }


def _describe(repository: Repository, result: _Result) -> Iterator[str]:
    def named(sha: str) -> str:
        return f"{sha[:8]} {repository.commit(sha).subject}"

    made = result.pick
    if made.evidence:
        yield from _why_not(made, made.evidence, result.onto, named)
        return
    where = f"on {result.branch}" if result.branch else "(dry run, no branch)"
    yield f"{result.onto}: {made.outcome} {where}"
    for step in made.steps:
        yield f"  {step.outcome:<13} {named(step.source)}"
        yield from (f"    {path}{_KINDS.get(made.kinds[path], '')}" for path in step.conflicts)
    for name in made.undefined_names:
        yield f"  Warning: {name.path}:{name.line} uses {name.name}, which is undefined here."
        if name.added_by:
            yield f"    It was added by {named(name.added_by)}"
    if made.prerequisites:
        yield "  It applies cleanly if these are picked first:"
        yield from (f"    {named(sha)}" for sha in made.prerequisites)
    if made.conflicts and result.branch:
        yield f"  The conflicts are committed. To resolve them: git switch {result.branch}"


def _why_not(made: Pick, evidence: str, onto: str, named: Callable[[str], str]) -> Iterator[str]:
    if made.outcome == PickOutcome.REVERTED:
        yield f"{onto}: not picked, as trunk reverted it in {named(evidence)}"
        if made.relanded:
            yield f"  It landed again, corrected, in {named(made.relanded)}"
        yield "  Pass --force to pick it anyway."
        return
    yield f"{onto}: already there, as of {named(evidence)}"
    if missing := made.missing_revert:
        yield f"  Trunk has since reverted it, in {named(missing.revert)}"
        yield f"  To take it out: sheriff pick {missing.revert[:12]} --onto {quote(onto)}"
