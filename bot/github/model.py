"""The parts of GitHub's objects that Sheriff reads. Webhooks and the API share these shapes."""

from datetime import datetime
from typing import Annotated
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

Text = Annotated[str, BeforeValidator(lambda text: text or "")]  # GitHub writes null for empty


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)


class Repo(Model):
    full_name: str
    html_url: str
    clone_url: str
    default_branch: str

    def commit_url(self, sha: str) -> str:
        return f"{self.html_url}/commit/{sha}"

    def pull_url(self, number: int) -> str:
        return f"{self.html_url}/pull/{number}"

    def tree_url(self, branch: str) -> str:
        return f"{self.html_url}/tree/{quote(branch)}"


class Label(Model):
    name: str


class Comment(Model):
    id: int
    author: str = Field("ghost", validation_alias=AliasPath("user", "login"))
    body: Text = ""
    html_url: str


class Issue(Model):
    """An issue, or a pull request as the issues API sees it."""

    number: int
    title: str
    body: Text = ""
    state: str
    closed_at: datetime | None = None
    html_url: str
    author: str = Field("ghost", validation_alias=AliasPath("user", "login"))
    labels: tuple[Label, ...] = ()
    assignee: str | None = Field(None, validation_alias=AliasPath("assignee", "login"))
    milestone: str | None = Field(None, validation_alias=AliasPath("milestone", "title"))
    pull_url: str | None = Field(None, validation_alias=AliasPath("pull_request", "url"))


class Branch(Model):
    ref: str
    sha: str
    repo: str | None = Field(
        None, validation_alias=AliasPath("repo", "full_name")
    )  # None if deleted


class Pull(Issue):
    head: Branch
    base: Branch
    node_id: str = ""  # its name in GraphQL
    draft: bool = False
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None  # only a test merge, until `merged_at` is set
    commits: int | None = None  # lists leave it out

    @property
    def from_fork(self) -> bool:
        return self.head.repo != self.base.repo
