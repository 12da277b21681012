"""What a checkout shows of its project: the CI, the trunk and the release branches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from bot.config import override
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.git.repository import Repository
from bot.serverless.settings import parse_settings

WORKFLOWS = Path(".github/workflows")
_RELEASE = re.compile(
    r"(?i)release|stable|[vr]?\d+(?:\.(?:\d+|x))+(?:[-_](?:release|stable|lts|maintenance))?"
    r"|(?:releases?|rel|stable|maint(?:enance)?|lts|support|branch)[/_-]"
    r"(?:[a-z]+[/_-])*[vr]?\d[\w.-]*"
)
_USUAL_TRUNKS = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Checkout:
    root: Path
    trunk: str
    releases: tuple[str, ...]
    workflows: tuple[str, ...]  # the names of those that test a push or a pull request
    unreadable: tuple[str, ...]  # workflow files
    settings: Policy | None = None  # if it has them already
    has_all_branches: bool = True

    @property
    def policy(self) -> Policy:
        return self.settings or Policy()

    @classmethod
    def read(cls, folder: Path) -> Self:
        repository = Repository.open(folder)
        root = next(
            (e for e in (folder.resolve(), *folder.resolve().parents) if (e / ".git").exists()),
            None,
        )
        if root is None:
            raise BadInput(f"{folder} is a bare repository. Run this in a checkout.")
        listed = repository.run("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
        pattern = r"^refs/(?:heads|remotes/(?:origin|upstream))/(.*)"
        branches = sorted(set(re.findall(pattern, listed.text, re.MULTILINE)))
        trunk = _trunk(repository, branches)
        releases = (each for each in branches if _RELEASE.fullmatch(each) and each != trunk)
        found = dict(_workflows(root))
        names = (_name(path, each) for path, each in found.items() if each and _is_ci(each))
        files = [root / path for path in override.PATHS]
        fetched = repository.run("config", "--get-all", "remote.origin.fetch", allow=(0, 1)).text
        return cls(
            root,
            trunk,
            tuple(releases),
            tuple(dict.fromkeys(name for name in names if name != "Sheriff")),
            tuple(path for path, each in found.items() if each is None),
            next((parse_settings(e.read_bytes(), e.name) for e in files if e.is_file()), None),
            "*" in fetched or not fetched,
        )

    @property
    def targets(self) -> list[str]:
        """Globs that cover the release branches, and those that will follow them."""
        return list(dict.fromkeys(map(_glob_over, self.releases)))


def _trunk(repository: Repository, branches: Sequence[str]) -> str:
    def named_by(ref: str) -> str:
        return repository.run("symbolic-ref", "--quiet", "--short", ref, allow=(0, 1, 128)).text

    usual = next((name for name in _USUAL_TRUNKS if name in branches), None)
    remotes = named_by("refs/remotes/origin/HEAD").removeprefix("origin/")
    return remotes or usual or named_by("HEAD") or _USUAL_TRUNKS[0]


def _glob_over(branch: str) -> str:
    if re.match(r"\d", branch):
        return "[0-9]*.*"
    if version := re.match(r"(\D*?)\d", branch):
        return f"{version[1]}[0-9]*" if version[1][-1].isalpha() else f"{version[1]}*"
    return branch


def _workflows(root: Path) -> Iterator[tuple[str, dict[Any, Any] | None]]:
    for file in sorted((root / WORKFLOWS).glob("*.y*ml")):
        try:
            document = yaml.load(file.read_bytes(), yaml.BaseLoader)  # or `on` would be true
        except (yaml.YAMLError, OSError):
            document = None
        yield (WORKFLOWS / file.name).as_posix(), document if isinstance(document, dict) else None


def _is_ci(workflow: dict[Any, Any]) -> bool:
    given = workflow.get("on") or []
    triggers = given if isinstance(given, dict) else dict.fromkeys(re.findall(r"\w+", str(given)))
    filters = triggers.get("push") or {}
    is_for_tags = "tags" in filters and not {"branches", "branches-ignore"} & {*filters}
    # One that only labels or greets has no use for the pull request's code.
    tests_forks = "pull_request_target" in triggers and "pull_request.head." in str(workflow)
    return tests_forks or "pull_request" in triggers or ("push" in triggers and not is_for_tags)


def _name(path: str, workflow: dict[Any, Any]) -> str:
    return str(workflow.get("name") or path).strip()
