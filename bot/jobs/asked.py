"""The person and the thread that a command came from."""

from pydantic import BaseModel, ConfigDict

from bot.comments.render import render
from bot.jobs import writes
from bot.jobs.job import Context, Job


class Asked(BaseModel):
    """Who asked for something, and where the one reply belongs."""

    model_config = ConfigDict(frozen=True)
    number: int  # of the issue or pull request
    on_pull: bool
    by: str
    purpose: str  # the reply's hidden id
    posted_at: float = 0

    @property
    def key(self) -> str:
        """The job key under which a thread's commands take turns."""
        return f"#{self.number}"

    @property
    def place(self) -> tuple[int, int]:
        """Of a command in a comment: the comment's id, and the command's position in it."""
        _, comment_id, position = self.purpose.split("/")
        return int(comment_id), int(position)

    def follows(self, other: "Asked") -> bool:
        """Whether this was posted later. Deliveries and retries come in any order."""
        if self.posted_at != other.posted_at or not self.posted_at:
            return self.posted_at > other.posted_at
        return self.place > other.place

    def reply(self, context: Context, text: str) -> None:
        """A second reply replaces the first."""
        writes.comment(context, self.number, self.purpose, text)

    def refuse(self, context: Context, reason: str) -> None:
        context.note_refusal(reason)
        self.reply(context, render("commands/failed", reason=reason))


class Reply(Job):
    """A reply that is retried by itself."""

    name = "reply"
    asked: Asked
    text: str

    @property
    def key(self) -> str:
        return self.asked.key

    def run(self, context: Context) -> None:
        self.asked.reply(context, self.text)
