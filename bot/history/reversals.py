"""Which commit of a branch reverted which, through any number of reverts of reverts."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property

from bot.git.repository import Commit
from bot.history import likeness, messages
from bot.history.effects import Effect, effect_at
from bot.history.log import BranchLog, Key
from bot.history.messages import PullRef, Reversal


class Reversals:
    def __init__(self, log: BranchLog, pulls: Mapping[str, PullRef]) -> None:
        self._log, self._pulls = log, pulls
        self._of = cache(self._reverts_of)

    @property
    def exist(self) -> bool:
        return bool(self._claims)

    def of(self, commit: Commit) -> Commit | None:
        """The latest revert of `commit` that has not itself been reverted."""
        return next((revert for revert in self._of(commit) if not self.of(revert)), None)

    def ever(self, commit: Commit) -> Commit | None:
        return next(iter(self._of(commit)), None)

    def _reverts_of(self, commit: Commit) -> list[Commit]:
        """The latest first."""
        position = self._log.position
        keys: list[Key] = [*self._log.lineage.names(commit), messages.title(commit.message)]
        keys += [pull.number for pull in self._pulls_of(commit)]
        claims = dict(claim for key in keys for claim in self._claims.get(key, []))
        later = (each for each in claims if position[each.sha] > position.get(commit.sha, -1))
        latest_first = sorted(later, key=lambda each: -position[each.sha])
        return [each for each in latest_first if self._undoes(each, claims[each], commit)]

    def _pulls_of(self, commit: Commit) -> list[PullRef]:
        """A backport also goes by its original's. A commit that landed by a rebase names none."""
        known = self._pulls.get(commit.sha)
        return [*messages.cited_pulls(commit.message), *filter(None, [known])]

    @cached_property
    def _claims(self) -> dict[Key, list[tuple[Commit, Reversal]]]:
        """Every revert, under each id, number and title that it might be looked up by."""
        found = [(c, claim) for c in self._log.commits if (claim := messages.reversal(c.message))]
        self._log.lineage.look_up(sha for _, claim in found for sha in claim.commits)
        index: dict[Key, list[tuple[Commit, Reversal]]] = defaultdict(list)
        for revert, claim in found:
            named = self._log.lineage.known(claim.commits)
            titles = (claim.title, *(messages.title(each.message) for each in named))
            for key in (*self._named_by(claim), *(p.number for p in claim.pulls), *titles):
                index[key].append((revert, claim))
        return index

    def _named_by(self, claim: Reversal) -> set[str]:
        """Reverting a merge reverts all that it brought in."""
        named = self._log.lineage.known(claim.commits)
        inner = (commit for merge in named for commit in self._log.merged_by(merge))
        return {commit.sha for commit in (*named, *inner)}

    def _undoes(self, revert: Commit, claim: Reversal, commit: Commit) -> bool:
        """Two signs must agree. Where the message gives only one, the diff may be the other."""
        log = self._log
        if (named := self._named_by(claim)) & log.lineage.names(commit):
            signs = 1 + claim.announced
        elif named:  # after a rebase, it names the commit that this one was made from
            signs = 2 * any(self._is_rebased(commit, each) for each in log.lineage.known(named))
        else:
            signs = likeness.signs_of_reversal(claim, commit, self._pulls_of(commit))
        if not signs or (signs == 1 and not likeness.is_reverse(*log.patches(revert, commit))):
            return False
        if any(messages.reversal(inner.message) for inner in log.merged_by(revert)):
            return False  # a merge only repeats the title of the revert inside it
        # A pick made after the revert, or of a later landing, is not what was reverted.
        versions = [] if commit.sha in named else [commit, *log.lineage.known_origins(commit)]
        if any(log.precedes(revert, version) for version in versions):
            return False
        done, undone = log.patches(commit, revert)
        is_borne_out = likeness.is_reverse(undone, done)
        return is_borne_out or effect_at(log.repository, [commit], revert.sha) is not Effect.PRESENT

    def _is_rebased(self, commit: Commit, named: Commit) -> bool:
        is_twin = (commit.authored, commit.subject) == (named.authored, named.subject)
        return is_twin and named.sha not in self._log.position
