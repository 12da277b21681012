"""The parts of GitHub's objects that Sheriff reads. Webhooks and the API share these shapes."""

from datetime import datetime
from typing import Annotated, Any, Self
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import PydanticUseDefault

from bot.errors import BadInput


def _or_default(value: object) -> str:
    if isinstance(value, str):
        return value
    raise PydanticUseDefault


Text = Annotated[str, BeforeValidator(lambda text: text or "")]  # GitHub writes null for empty
# For a field that has the name of the object it is taken from, as `actor` is from `actor.login`.
# If that object is null or lacks the key, pydantic would offer the object itself.
Inner = BeforeValidator(_or_default)


class UnexpectedReply(BadInput):
    """GitHub's answer does not fit Sheriff's model of it."""


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        try:
            return super().model_validate(obj, **options)
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, (cls.__name__, *first["loc"])))
            raise UnexpectedReply(
                f"GitHub's reply is not as Sheriff expects: `{field}`: {first['msg']}. "
                "Please report this to Sheriff's maintainers."
            ) from None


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
    created_at: datetime | None = None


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
    assignee: Annotated[str | None, Inner] = Field(
        None, validation_alias=AliasPath("assignee", "login")
    )
    milestone: Annotated[str | None, Inner] = Field(
        None, validation_alias=AliasPath("milestone", "title")
    )
    pull_url: str | None = Field(None, validation_alias=AliasPath("pull_request", "url"))

    @property
    def is_pull(self) -> bool:
        return self.pull_url is not None


class Branch(Model):
    ref: str
    sha: str
    repo: Annotated[str | None, Inner] = Field(
        None, validation_alias=AliasPath("repo", "full_name")
    )  # None if deleted


class Pull(Issue):
    head: Branch
    base: Branch
    node_id: str = ""  # its name in GraphQL
    draft: bool = False
    updated_at: datetime | None = None
    merged_at: datetime | None = None
    merged_by: Annotated[str | None, Inner] = Field(
        None, validation_alias=AliasPath("merged_by", "login")
    )
    merge_commit_sha: str | None = None  # only a test merge, until `merged_at` is set
    commits: int | None = None  # lists leave it out

    @property
    def is_pull(self) -> bool:
        return True

    @property
    def from_fork(self) -> bool:
        return self.head.repo != self.base.repo
