"""Check runs and commit statuses: Sheriff's own, and those of other CI systems."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import AliasPath, Field

from bot.github.client import GitHub
from bot.github.model import Inner, Model, Text

ACTIONS_APP = "github-actions"
_MOST_ANNOTATIONS = 50  # in one request
_STATES = {"pending": None, "error": "failure"}


class Check(Model):
    id: int
    name: str
    conclusion: str | None = None  # None until it ends
    html_url: Text = ""
    details_url: Text = ""
    external_id: Text = ""  # every job has one, and none of Sheriff's checks
    app: Annotated[str, Inner] = Field("", validation_alias=AliasPath("app", "slug"))
    title: Text = Field("", validation_alias=AliasPath("output", "title"))
    summary: Text = Field("", validation_alias=AliasPath("output", "summary"))
    annotation_count: int = Field(0, validation_alias=AliasPath("output", "annotations_count"))

    @property
    def author(self) -> str:
        return f"{self.app}[bot]"

    @property
    def is_ci_job(self) -> bool:
        """Each Actions job is a check run too, with the job's id."""
        return self.app == ACTIONS_APP and "/actions/runs/" in self.details_url


class Annotation(Model):
    path: str
    start_line: int
    title: Text = ""
    message: Text = ""


def of_other_systems(github: GitHub, sha: str) -> list[Check]:
    """The check runs and statuses of a commit that are neither Actions jobs nor Sheriff's."""
    statuses = (
        Check(
            id=status["id"],
            name=status["context"],
            conclusion=_STATES.get(status["state"], status["state"]),
            html_url=status["target_url"],
        )
        for status in github.pages(f"/commits/{sha}/status", "statuses")
    )
    runs = (each for each in _on(github, sha) if not (each.is_ci_job or _is_ours(github, each)))
    return [*runs, *statuses]


def own(github: GitHub, sha: str, name: str) -> Check | None:
    """Our newest check run of this name, which is the one that counts."""
    named = _on(github, sha, check_name=name)
    ours = (each for each in named if each.author == github.login and _is_ours(github, each))
    return max(ours, key=lambda each: each.id, default=None)


def all_own(github: GitHub, sha: str) -> list[Check]:
    """The newest of each name."""
    ours = sorted((e for e in _on(github, sha) if _is_ours(github, e)), key=lambda each: each.id)
    return list({each.name: each for each in ours}.values())


def annotations_of(github: GitHub, check_id: int) -> list[Annotation]:
    listed = github.pages(f"/check-runs/{check_id}/annotations")
    return [Annotation.model_validate(each) for each in listed]


def put(
    github: GitHub,
    sha: str,
    name: str,
    conclusion: str | None,
    title: str,
    summary: str,
    annotations: Sequence[Annotation] = (),
) -> None:
    """Make our check run of this name say this; with no conclusion it is in progress.

    GitHub neither reopens a check run nor removes its annotations. Where that would be needed,
    a new one of the same name takes its place.
    """
    check = own(github, sha, name)
    wanted = list(dict.fromkeys(annotations))[:_MOST_ANNOTATIONS]
    shown = annotations_of(github, check.id) if check and check.annotation_count else []
    if check is None or (check.conclusion and not conclusion) or set(shown) - set(wanted):
        fields = _fields(conclusion, title, summary, wanted)
        github.post("/check-runs", name=name, head_sha=sha, **fields)
        return
    missing = [each for each in wanted if each not in shown]
    if missing or (check.conclusion, check.title, check.summary) != (conclusion, title, summary):
        github.patch(f"/check-runs/{check.id}", **_fields(conclusion, title, summary, missing))


def is_sheriffs(name: str) -> bool:
    return name.partition(" ")[0] == "Sheriff"


def _is_ours(github: GitHub, check: Check) -> bool:
    """With a workflow's token, Sheriff shares its account with every job and test reporter."""
    is_named = check.app != ACTIONS_APP or (is_sheriffs(check.name) and not check.external_id)
    return github.is_own(check.author) and is_named


def _on(github: GitHub, sha: str, **query: str) -> Iterator[Check]:
    listed = github.pages(f"/commits/{sha}/check-runs", "check_runs", **query)
    return map(Check.model_validate, listed)


def _fields(
    conclusion: str | None, title: str, summary: str, annotations: Sequence[Annotation]
) -> dict[str, Any]:
    marks = [
        {**each.model_dump(), "end_line": each.start_line, "annotation_level": "failure"}
        for each in annotations
    ]
    state = {"status": "completed", "conclusion": conclusion}
    return {
        **(state if conclusion else {"status": "in_progress"}),
        "output": {"title": title, "summary": summary, "annotations": marks},
    }
