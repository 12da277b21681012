"""The `runners:` list in config.yaml: where tests may run, and how."""

import shlex
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from re import Pattern
from string import Template
from typing import Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from bot.config.section import Section
from bot.confirm.probe.model import DeviceKind, Framework

_PLACEHOLDERS = {"test", "pattern", "python"}
_LISTS = (
    "jobs",
    "workflows",
    "repositories",
    "variables",
    "mounts",
    "python_path",
    "gpus",
    "labels",
)


class Runner(Section):
    name: str = Field(pattern=r"^[\w.-]+$")  # also the label that a worker serves
    backend: Literal["local", "actions"] = "local"
    jobs: tuple[str, ...] = ("*",)  # globs over the names of the CI jobs that it stands in for
    workflows: tuple[str, ...] = ("*",)  # over those jobs' workflows, by name or by file
    repositories: tuple[str, ...] = ("*",)  # over the repositories that may use it
    device: DeviceKind | None = None  # None: whatever is there
    gpus: tuple[int, ...] = ()  # which cards a run gets; none named means all

    python: str | None = None  # Sheriff's own by default; a relative path lies inside the commit
    setup: str | None = None  # a bash script, run once in each commit's root
    framework: Framework | None = None
    command: str | None = None
    passed: Pattern[str] | None = None  # what `command` prints when a test really ran and passed
    directory: str = "."
    python_path: tuple[str, ...] | None = None
    env: dict[str, str] = Field(default_factory=dict)
    variables: tuple[str, ...] = (  # globs over the failing job's variables that a run inherits
        "PYTORCH_TEST_*",
        "PYTORCH_TESTING_DEVICE_*",
        "PYTORCH_OPINFO_SAMPLE_INPUT_INDEX",
        "PYTHONHASHSEED",
        "CUDA_LAUNCH_BLOCKING",
    )

    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    network: bool = False  # for the set-up; tests in the sandbox never have one
    mounts: tuple[Path, ...] = ()  # toolchains outside /usr, seen read-only

    # For the `actions` back end.
    labels: tuple[str, ...] = ()  # as in `runs-on`
    workflow: str = Field("sheriff.yml", pattern=r"^[\w.-]+\.ya?ml$")  # in .github/workflows
    ref: str = "sheriff-runs"  # the branch to dispatch on; no other branch restores its caches
    container: str = ""  # the image that CI uses
    container_options: str = ""  # such as --gpus all
    artifact: str | None = None  # the name under which CI uploads a commit's build
    install: str | None = None  # a shell script that replaces `setup` where that build is unpacked
    at_once: int = Field(2, ge=1)  # dispatches for trunk, and as many again for pull requests

    timeout_seconds: PositiveFloat = 600
    setup_timeout_seconds: PositiveFloat = 3600
    deadline_minutes: float = Field(240, gt=0, le=24 * 60)
    max_runs: int = Field(150, ge=8, le=400)
    memory_gb: PositiveFloat | None = None  # on a worker, 80% of its memory by default
    max_processes: int = Field(2000, ge=1)

    @field_validator(*_LISTS, mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        return [given] if isinstance(given, str | int) else given

    @field_validator("env", mode="before")
    @classmethod
    def _numbers_as_text(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {name: str(v) if type(v) is int else v for name, v in given.items()}

    @field_validator("env")
    @classmethod
    def _named_as_variables(cls, env: dict[str, str]) -> dict[str, str]:
        if wrong := [name for name in env if not name.isidentifier()]:
            raise ValueError(f"'{wrong[0]}' is not a variable's name")
        return env

    @field_validator("mounts")
    @classmethod
    def _absolute(cls, mounts: tuple[Path, ...]) -> tuple[Path, ...]:
        expanded = tuple(mount.expanduser() for mount in mounts)
        if not all(mount.is_absolute() and mount != mount.parent for mount in expanded):
            raise ValueError("give absolute paths, and not the whole of /")
        return expanded

    @field_validator("directory")
    @classmethod
    def _inside_the_commit(cls, directory: str) -> str:
        path = PurePosixPath(directory)
        if path.is_absolute() or ".." in path.parts:
            raise ValueError("give a folder inside the repository, relative to its root")
        return str(path)

    @field_validator("command")
    @classmethod
    def _known_placeholders(cls, command: str) -> str:
        template = Template(command)
        if not template.is_valid() or set(template.get_identifiers()) - _PLACEHOLDERS:
            raise ValueError("use only $test, $pattern and $python, and $$ for a dollar sign")
        if not command.strip():
            raise ValueError("the command is empty")
        if {"&&", "||", "|", ";"} & set(shlex.split(command)):
            raise ValueError("no shell reads this command; put several steps in a script")
        return command

    @model_validator(mode="after")
    def _command_fits_framework(self) -> Self:
        if self.framework == "gtest" and not self.command:
            raise ValueError(
                "framework 'gtest' needs a command, such as `build/tests --gtest_filter=$test`"
            )
        if self.framework in ("pytest", "unittest") and self.command:
            raise ValueError(f"framework '{self.framework}' is built in, and takes no command")
        selects = self.command and {"test", "pattern"} & set(
            Template(self.command).get_identifiers()
        )
        if selects and not self.framework and not self.passed:
            raise ValueError(
                "most tools exit 0 when no test matches, so name the command's framework "
                "or give a `passed` pattern"
            )
        return self

    @model_validator(mode="after")
    def _labels_fit_backend(self) -> Self:
        if bool(self.labels) != (self.backend == "actions"):
            raise ValueError("`backend: actions` and `labels` go together")
        return self

    def inherited(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Those of a failing job's variables that this runner lets through."""
        return {
            name: value
            for name, value in variables.items()
            if name.isidentifier() and "\0" not in value and _matches(name, self.variables)
        }

    def of_job(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Those that the job's script runs with: all, unless the operator has said otherwise."""
        allowed = self.inherited(variables) if "variables" in self.model_fields_set else variables
        masks = ("*_VISIBLE_DEVICES", "ZE_AFFINITY_MASK") if self.gpus else ()
        return {n: v for n, v in allowed.items() if not (n in self.env or _matches(n, masks))}

    def serves(self, repo: str) -> bool:
        return matches_any((repo,), self.repositories)


def matches_any(names: Iterable[str], globs: Iterable[str]) -> bool:
    """In any case."""
    return any(_matches(name.lower(), [glob.lower() for glob in globs]) for name in names)


def _matches(name: str, globs: Iterable[str]) -> bool:
    # Job names hold brackets of their own, so only * and ? are special.
    return any(fnmatchcase(name, glob.replace("[", "[[]")) for glob in globs)
