"""A revert commit on trunk, to the pull requests that it takes out."""

from bot.evidence.landings import fetch_trunk, pull_of
from bot.flows.reverts.diagnose import DiagnoseRevert
from bot.history import messages
from bot.jobs.job import Context, Unasked
from bot.store import proposals

_MOST_COMMITS = 20


class ReadRevertCommit(Unasked):
    name = "read-revert-commit"
    sha: str
    message: str

    @property
    def key(self) -> str:
        return self.sha

    def run(self, context: Context) -> None:
        if not context.policy.reverts.commits:  # its own file may have been read since the push
            return
        claim, repository = messages.reversal(self.message), context.mirror.repository
        trunk = fetch_trunk(context, context.github)
        if claim is None or self._is_sheriffs(context, trunk):
            return
        named = repository.commits(claim.commits)
        if any(messages.is_revert(commit.message) for commit in named):
            return  # a revert of a revert lands the change again
        accused: dict[int, str | None] = {}
        for commit in named[:_MOST_COMMITS]:
            if number := pull_of(context, commit.sha, trunk):
                accused.setdefault(number, commit.sha)
        if not claim.commits:
            accused = {
                p.number: None
                for p in claim.pulls
                if (p.repository or "").lower() == self.repo.lower()
            }
        for number, sha in accused.items():
            context.enqueue(
                DiagnoseRevert(repo=self.repo, number=number, text=self.message, accused=sha)
            )

    def _is_sheriffs(self, context: Context, trunk: str) -> bool:
        """Sheriff's own revert came with its diagnosis."""
        number = pull_of(context, self.sha, trunk)
        return number is not None and proposals.get(context.database, self.repo, number) is not None
