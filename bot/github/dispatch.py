"""Starting a workflow, and following the run that comes of it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from pydantic import AliasPath, Field

from bot.github import actions
from bot.github.client import GitHub
from bot.github.model import Model
from bot.github.refusals import NotFound, Refused

MOST_CHARACTERS = 65_535  # of all inputs, as JSON

_CLOCK_SKEW = 900
_ARTIFACTS_SEARCHED = 1000
# A run for a pull request builds a trial merge, and a dispatched one builds whatever it is told.
_BUILD_THEIR_OWN_COMMIT = ("push", "schedule", "merge_group")


class Dispatched(Model):
    id: int
    title: str = Field("", validation_alias="display_title")
    html_url: str
    status: str | None = None
    conclusion: str | None = None  # None until it ends
    run_attempt: int = 1


class _Upload(Model):
    id: int
    expired: bool
    run_id: int = Field(0, validation_alias=AliasPath("workflow_run", "id"))
    sha: str = Field("", validation_alias=AliasPath("workflow_run", "head_sha"))


def send(github: GitHub, workflow: str, ref: str, inputs: Mapping[str, str]) -> None:
    """Not safe to repeat. Ask `find` for the run: not every GitHub can name it in its answer."""
    github.post(f"/actions/workflows/{workflow}/dispatches", ref=ref, inputs=inputs)


def find(github: GitHub, title: str, sent_at: float) -> Dispatched | None:
    since = datetime.fromtimestamp(sent_at - _CLOCK_SKEW, UTC).strftime(">=%Y-%m-%dT%H:%M:%SZ")
    listed = github.pages(
        "/actions/runs", "workflow_runs", event="workflow_dispatch", created=since
    )
    return next((run for run in map(Dispatched.model_validate, listed) if run.title == title), None)


def get(github: GitHub, run_id: int) -> Dispatched:
    return Dispatched.model_validate(github.get(f"/actions/runs/{run_id}"))


def cancel(github: GitHub, run_id: int) -> None:
    try:
        github.post(f"/actions/runs/{run_id}/cancel")
    except Refused as refusal:
        if refusal.status not in (404, 409):  # it is gone, or has just ended
            raise


def builds(github: GitHub, name: str, commits: Collection[str]) -> Iterator[tuple[str, int]]:
    """Commits, each with the newest artifact of this name that CI built from exactly it."""
    wanted = set(commits)
    listed = github.pages("/actions/artifacts", "artifacts", name=name)
    for upload in map(_Upload.model_validate, islice(listed, _ARTIFACTS_SEARCHED)):
        if upload.sha in wanted and not upload.expired:
            with suppress(NotFound):
                if actions.run(github, upload.run_id).event in _BUILD_THEIR_OWN_COMMIT:
                    wanted.remove(upload.sha)
                    yield upload.sha, upload.id
        if not wanted:
            return
