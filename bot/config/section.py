"""What every part of config.yaml has in common."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator


class Section(BaseModel):
    """A mapping in config.yaml. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if given is None:  # a key whose children are all commented out
            return {}
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                nearest = get_close_matches(str(key).lower(), known, n=1)
                remedy = f"did you mean '{nearest[0]}'?" if nearest else f"use {', '.join(known)}"
                raise ValueError(f"unknown key '{key}'; {remedy}")
        return {key: value for key, value in given.items() if value is not None}


def _repository_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]*/(?!\.+$)[\w.-]+", name, re.ASCII):
        raise ValueError(f"'{name}' is not a repository's name; write it as owner/name")
    return name.removesuffix(".git")  # with which no name on GitHub ends


def _branch_name(name: str) -> str:
    if not name or re.search(r"^[-/.]|[\s~^:?*\[\\]|\.\.|@\{|[/.]$", name):
        raise ValueError(f"'{name}' can't be a branch's name; write one branch in full")
    return name


_T = TypeVar("_T")
RepositoryName = Annotated[str, AfterValidator(_repository_name)]
BranchName = Annotated[str, AfterValidator(_branch_name)]
# A list, of which a single item needs no brackets.
Several = Annotated[tuple[_T, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]
