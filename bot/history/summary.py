"""A commit in one line, as a list of a branch's commits shows it."""

from dataclasses import dataclass
from typing import Self

from bot.git.repository import Repository
from bot.history import messages
from bot.history.messages import PullRef
from bot.masking import masked

LARGEST_NUMBER = 2**31 - 1  # that a pull request can have in the database
_LONGEST = 256
_MOST_REVERTED = 20


@dataclass(frozen=True)
class CommitSummary:
    """It is stored as JSON, so a new field needs a default."""

    sha: str
    title: str
    author: str
    at: float  # when it was committed
    pull: int | None = None  # that landed it
    is_pull_certain: bool = False  # a number in a subject may be another's, or only a reference
    reverts: tuple[str, ...] = ()  # by its message, so perhaps abbreviated

    @classmethod
    def of(cls, home: str, sha: str, message: str, author: str, at: float) -> Self:
        """`home` is the repository, since a message may name another's pull request."""
        pull = None if messages.origins(message) else messages.own_pull(message)
        is_ours = pull and pull.may_be(PullRef(home, pull.number)) and pull.number <= LARGEST_NUMBER
        number = pull.number if pull and is_ours else None
        subject = messages.merged_title(message) or message.partition("\n")[0]
        reversal = messages.reversal(message)
        return cls(
            sha,
            one_line(subject.removesuffix(f" (#{number})")),
            one_line(author),
            at,
            number,
            is_pull_certain=bool(number and pull and pull.repository),
            reverts=reversal.commits[:_MOST_REVERTED] if reversal else (),
        )


def summaries(repository: Repository, home: str, *selection: str) -> list[CommitSummary]:
    """Of the commits that `git rev-list` selects, in its order."""
    shape = ("--no-commit-header", "--encoding=UTF-8", "--format=%H%n%an%n%ct%n%B%x00")
    records = repository.run("rev-list", *shape, *selection, "--").data.decode(errors="replace")
    fields = (each.split("\n", 3) for each in records.split("\0\n")[:-1])
    return [
        CommitSummary.of(home, sha, message, author, float(at or 0))
        for sha, author, at, message in fields
    ]


def one_line(text: str) -> str:
    """A title or a name, fit to store."""
    return masked(text.replace("\0", ""))[:_LONGEST].encode(errors="replace").decode()
