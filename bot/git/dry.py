"""The mirror in a dry run: it fetches, but pushes only to itself."""

from dataclasses import dataclass

from bot.git.mirror import Mirror
from bot.store.stand_ins import DryRunStore

_MOST_LINES = 200


@dataclass(frozen=True)
class DryMirror(Mirror):
    dry_store: DryRunStore

    def fetch_branch(self, name: str, url: str | None = None) -> str | None:
        """GitHub's branch if it has one, and otherwise what would have been pushed there."""
        tip = super().fetch_branch(name, url)
        if tip or url not in (None, self.url):
            return tip
        return self._withheld(self.dry_store.tip_of(name))

    def fetch_commit(self, sha: str, url: str | None = None) -> str | None:
        return self._withheld(sha) or super().fetch_commit(sha, url)

    def _send(self, sha: str, branch: str, replacing: str | None) -> None:
        if sha:
            self.repository.run("update-ref", f"refs/withheld/{sha}", sha)  # or gc would take it
            self.dry_store.withhold(f"push {branch}", f"Push to {branch}", self._described(sha))
        else:
            self.dry_store.withhold(f"delete {branch}", f"Delete the branch {branch}")
        self.dry_store.put_branch(branch, sha)

    def _withheld(self, sha: str | None) -> str | None:
        """Only the clone that made the commit has it."""
        return self.repository.find(sha) if sha and self.dry_store.has_commit(sha) else None

    def _described(self, sha: str) -> str:
        """The commits that GitHub lacks, each with its files, as an indented block."""
        shape = ("--first-parent", "-50", "--stat=100", "--no-color", "--format=%h %B")
        shown = self.repository.run("log", *shape, sha, "--not", "--glob=refs/fetched/*", "--")
        lines = shown.data.decode(errors="replace").splitlines()[:_MOST_LINES]
        return "\n".join(f"    {line}".rstrip() for line in lines)
