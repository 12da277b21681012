"""Finds the earlier commits that would make a conflicting pick clean, and proves it by trying."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cmp_to_key
from itertools import combinations

from bot.git.merge import Merge, Unmergeable
from bot.git.objects import read_objects
from bot.git.patches import Span, changed_paths, changed_spans, line_history
from bot.git.repository import Repository
from bot.history.branch import BranchHistory
from bot.picking.apply import CommitDiff, Tip, read_changes

_SEARCH = ((1, 8), (2, 6), (3, 6))  # chains of this length, among this many of the newest
_CONTEXT = 3
_MOST_FILES = 20
_DEPTH = "--max-count=64"  # room for the newest eight, after those that the target has


def prerequisites(
    repository: Repository, changes: Sequence[CommitDiff], onto: Tip
) -> tuple[str, ...]:
    """Commits, oldest first, after which all of `changes` apply cleanly; none if none are found."""
    trials = _Trials(repository, onto)
    found: list[CommitDiff] = []
    for count, change in enumerate(changes, start=1):
        if conflicts := trials.conflicts([*found, *changes[:count]]):
            taken = {each.sha for each in (*found, *changes)}
            chains = _chains(_suspects(repository, change, onto, conflicts, taken))
            grown = (_interleave(repository, found, chain) for chain in chains)
            found = next((c for c in grown if trials.applies([*c, *changes[:count]])), [])
            if not found:
                return ()
    return tuple(change.sha for change in found)


@dataclass
class _Trials:
    """Chains share their beginnings, so each merge is remembered."""

    repository: Repository
    onto: Tip
    merges: dict[tuple[str, str], Merge] = field(default_factory=dict)

    def applies(self, chain: Sequence[CommitDiff]) -> bool:
        try:
            return not self.conflicts(chain)
        except Unmergeable:  # a guess mustn't sink the pick
            return False

    def conflicts(self, chain: Sequence[CommitDiff]) -> tuple[str, ...]:
        tree = self.onto.tree
        for change in chain:
            if (tree, change.sha) not in self.merges:
                self.merges[tree, change.sha] = change.apply(self.repository, tree)
            merge = self.merges[tree, change.sha]
            if merge.conflicts:
                return merge.conflicts
            tree = merge.tree
        return ()


def _interleave(
    repository: Repository, one: list[CommitDiff], other: Sequence[CommitDiff]
) -> list[CommitDiff]:
    """Join two chains, each oldest first, into one that is."""

    def compare(a: CommitDiff, b: CommitDiff) -> int:
        return -1 if repository.is_ancestor(a.sha, b.sha) else 1

    return list(heapq.merge(one, other, key=cmp_to_key(compare)))


def _chains(rankings: Sequence[Sequence[CommitDiff]]) -> Iterator[tuple[CommitDiff, ...]]:
    """The shortest first, so that no chain names a commit that it could do without."""
    for length, newest in _SEARCH:
        for ranking in rankings:
            yield from (chain[::-1] for chain in combinations(ranking[:newest], length))


def _suspects(
    repository: Repository, change: CommitDiff, onto: Tip, conflicts: Sequence[str], taken: set[str]
) -> list[list[CommitDiff]]:
    """Rankings of the commits that the target lacks, each newest first."""
    rankings = _rankings(repository, change, onto, conflicts)
    commits = repository.commits({sha for ranking in rankings for sha in ranking} - taken)
    commits = [commit for commit in commits if commit.parents]  # not where a shallow clone ends
    if not commits:
        return []
    target = BranchHistory(repository, onto.commit, commits)
    lacking = [commit.sha for commit in commits if not target.holder(commit)]
    changes = {each.sha: each for each in read_changes(repository, lacking, onto.commit)[0]}
    return [[changes[sha] for sha in ranking if sha in changes] for ranking in rankings]


def _rankings(
    repository: Repository, change: CommitDiff, onto: Tip, conflicts: Sequence[str]
) -> list[list[str]]:
    """Who changed the conflicting lines, the lines around the change, and its files at all."""
    if change.before is None:
        return []
    base = change.before.commit
    paths = _troubled_paths(repository, change, onto, conflicts)
    edited, clashing, nearby = {}, {}, {}
    contents = read_objects(repository, [f"{base}:{path}" for path in paths])
    for path, content in zip(paths, contents, strict=True):
        if content:
            length = content.count(b"\n") + (not content.endswith(b"\n"))
            ours = changed_spans(repository, base, change.sha, path)
            theirs = changed_spans(repository, base, onto.commit, path)
            edited[path] = _widen(_touching(ours, theirs), 0, length)
            clashing[path] = _widen(_touching(ours, theirs) + _touching(theirs, ours), 1, length)
            nearby[path] = _widen(ours, _CONTEXT, length)
    lacking = (_DEPTH, base, f"^{onto.commit}")
    by_file = ("rev-list", "--topo-order", *lacking)
    return [
        line_history(repository, clashing, *lacking),
        line_history(repository, edited, *lacking),
        line_history(repository, nearby, *lacking),
        # Where pull requests land as merges, a whole one may apply though its commits don't.
        line_history(repository, nearby, "--first-parent", *lacking),
        repository.run(*by_file, "--no-merges", "--", *paths).text.split(),
        repository.run(*by_file, "--first-parent", "--", *paths).text.split(),
    ]


def _troubled_paths(
    repository: Repository, change: CommitDiff, onto: Tip, conflicts: Sequence[str]
) -> list[str]:
    """The change's own names for the conflicted files, which the target may call otherwise."""
    own = sorted(changed_paths(repository, [repository.commit(change.sha)])[change.sha])
    if set(conflicts) <= set(own):
        # It may have renamed the file itself, so what it deleted counts too.
        kept = read_objects(repository, [f"{change.sha}:{path}" for path in own])
    else:
        kept = read_objects(repository, [f"{onto.commit}:{path}" for path in own])
    moved = [path for path, content in zip(own, kept, strict=True) if content is None]
    return list(dict.fromkeys([*conflicts, *moved]))[:_MOST_FILES]


def _touching(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    return [(a, b) for a, b in spans if any(a <= d + 1 and c <= b + 1 for c, d in others)]


def _widen(spans: Sequence[Span], margin: int, length: int) -> list[Span]:
    """Add a margin to each span, within the file, and join those that then meet."""
    joined: list[Span] = []
    for first, last in sorted(spans):
        first, last = max(first - margin, 1), min(last + margin, length)
        if first > last:  # an insertion has no lines of its own
            continue
        if joined and first <= joined[-1][1] + 1:
            first, reached = joined.pop()
            last = max(last, reached)
        joined.append((first, last))
    return joined
