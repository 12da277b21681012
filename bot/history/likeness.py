"""Whether one commit is a copy, or the reverse, of another that it doesn't name by id.

No single sign is enough. A fork's numbers overlap its upstream's, the commits of one pull request
share a number, and titles recur. So two of number, title and content must agree.
"""

from collections.abc import Iterable, Set
from itertools import product

from bot.git.patches import Patch
from bot.git.repository import Commit
from bot.history import messages
from bot.history.effects import TELLING_LINES
from bot.history.messages import PullRef, Reversal


def is_copy(copy: Commit, source: Commit, copied: Patch, patch: Patch) -> bool:
    gerrit = messages.change_id(source.message)
    if gerrit and gerrit == messages.change_id(copy.message):
        return True
    same_title = _have_one_title(copy, source)
    if is_backport_of(pulls_of(source), copy, copied, patch):
        return True
    if _cites(messages.cited_pulls(copy.message), pulls_of(source)):
        return same_title or is_within(patch, copied)
    return same_title and copy.authored == source.authored and _shared(patch, copied) > 0


def is_backport_of(pulls: Iterable[PullRef], copy: Commit, copied: Patch, patch: Patch) -> bool:
    """It says so of one of them, and changes one of the patch's files."""
    says_so = _cites(messages.backported_pulls(copy.message), pulls)
    return says_so and bool(files_of(copied) & files_of(patch))


def is_lookalike(copy: Commit, source: Commit, copied: Patch, patch: Patch) -> bool:
    """It has the title and the lines, as the same fix to another function may."""
    is_telling = is_within(patch, copied) and _shared(patch, copied) >= TELLING_LINES
    return is_telling and _have_one_title(copy, source)


def signs_of_reversal(claim: Reversal, source: Commit, pulls: Iterable[PullRef]) -> int:
    """How many of the source's title and number the claim gives. It goes by all the `pulls`."""
    return (claim.title == messages.title(source.message)) + _cites(claim.pulls, pulls)


def is_same(one: Patch, other: Patch) -> bool:
    """They change the same lines, whatever lies around them."""
    lines = (one.added, one.removed)
    return one.id == other.id or (any(lines) and lines == (other.added, other.removed))


def is_within(patch: Patch, other: Patch) -> bool:
    """Whether the other makes most of this one's change."""
    return _mostly_within(patch, other.added, other.removed)


def is_elsewhere_in(patch: Patch, other: Patch) -> bool:
    """Whether the other adds this one's lines to other files."""
    lines, files = {line for _, line in patch.net.added}, files_of(patch)
    moved = {line for name, line in other.net.added if name not in files}
    return len(lines) > 1 and 4 * len(lines & moved) >= 3 * len(lines)


def is_reverse(reverse: Patch, patch: Patch) -> bool:
    return _mostly_within(patch, added=reverse.removed, removed=reverse.added)


def pulls_of(commit: Commit) -> list[PullRef]:
    """A commit's pull request and, if it is itself a backport, its original's."""
    found = (messages.own_pull(commit.message), messages.resolved_pull(commit.message))
    return [pull for pull in found if pull]


def _have_one_title(one: Commit, other: Commit) -> bool:
    return messages.title(one.message) == messages.title(other.message) != ""


def _shared(one: Patch, other: Patch) -> int:
    return len(one.added & other.added) + len(one.removed & other.removed)


def _cites(cited: Iterable[PullRef], pulls: Iterable[PullRef]) -> bool:
    return any(one.may_be(own) for one, own in product(cited, pulls))


def _mostly_within(patch: Patch, added: Set[object], removed: Set[object]) -> bool:
    # Rival edits remove the same lines, so what a patch adds says more.
    lines, others = (patch.added, added) if patch.added else (patch.removed, removed)
    return 2 * len(lines & others) > len(lines)


def files_of(patch: Patch) -> set[bytes]:
    return {name for name, _ in patch.added | patch.removed}
