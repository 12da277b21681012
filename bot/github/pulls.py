"""Pull requests."""

from collections.abc import Iterable
from contextlib import suppress

from bot.github.client import GitHub
from bot.github.model import Pull
from bot.github.refusals import Refused

_VERDICTS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
_MARK_READY = """mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}"""


def get(github: GitHub, number: int) -> Pull:
    return Pull.model_validate(github.get(f"/pulls/{number}"))


def newest(github: GitHub) -> Pull | None:
    return next(map(Pull.model_validate, github.get("/pulls", state="all", per_page=1)), None)


def from_branch(github: GitHub, branch: str, owner: str | None = None) -> list[Pull]:
    """Every pull request ever opened from this branch, newest first."""
    head = f"{owner or github.name.partition('/')[0]}:{branch}"
    return [Pull.model_validate(pull) for pull in github.pages("/pulls", head=head, state="all")]


def into(github: GitHub, branch: str, state: str = "all") -> list[Pull]:
    """The pull requests against this branch, newest first."""
    return [Pull.model_validate(pull) for pull in github.pages("/pulls", base=branch, state=state)]


def create(
    github: GitHub, head: str, base: str, title: str, body: str, draft: bool = False
) -> Pull:
    fields = {"head": head, "base": base, "title": title[:256], "body": body}
    try:
        return Pull.model_validate(github.post("/pulls", **fields, draft=draft))
    except Refused as refusal:
        if not (draft and refusal.status == 422 and "draft" in refusal.reason.lower()):
            raise
    return Pull.model_validate(github.post("/pulls", **fields))  # this plan has no drafts


def edit(github: GitHub, number: int, **fields: str) -> Pull:
    return Pull.model_validate(github.patch(f"/pulls/{number}", **fields))


def mark_ready(github: GitHub, pull: Pull) -> None:
    github.graphql(_MARK_READY, id=pull.node_id)


def assign(github: GitHub, number: int, logins: Iterable[str]) -> None:
    """To the first who can be assigned. GitHub ignores the others without a word."""
    for login in logins:
        if github.post(f"/issues/{number}/assignees", assignees=[login]).get("assignees", True):
            return


def add_labels(github: GitHub, number: int, labels: Iterable[str]) -> None:
    if names := list(labels):
        github.post(f"/issues/{number}/labels", labels=names)


def reviewers(github: GitHub, number: int) -> list[str]:
    """The people who gave a verdict on it."""
    return list(verdicts(github, number))


def verdicts(github: GitHub, number: int) -> dict[str, str]:
    """Each reviewer's last. A comment that follows one leaves it standing."""
    reviews = github.pages(f"/pulls/{number}/reviews")
    given = (review for review in reviews if review["state"] in _VERDICTS and review["user"])
    return {review["user"]["login"]: review["state"] for review in given}


def merge(github: GitHub, number: int, head: str, method: str) -> str:
    """Returns the commit that it landed as. GitHub refuses if the head has moved."""
    return str(github.put(f"/pulls/{number}/merge", sha=head, merge_method=method)["sha"])


def request_reviews(github: GitHub, number: int, logins: Iterable[str]) -> None:
    for login in logins:  # one at a time, as one who has left would fail them all
        with suppress(Refused):
            github.post(f"/pulls/{number}/requested_reviewers", reviewers=[login])
