"""Which job a result is of, across shards, runs and commits."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Self

from bot.ci.hardware import hardware_of
from bot.ci.job_names import base_name

_VERSION = re.compile(r"(?<![\d.])\d[\d.]*(?:(?:a|b|rc|\.?dev)\d+)?")
_BARE_NUMBER = re.compile(r"(?<=[( ])\d{1,2}(?=[,)]|$)")
_WORD = re.compile(r"[^\s,()=/]+")


@dataclass(frozen=True)
class JobKey:
    """A job's shards share one. The same job on an A100 and on an MI300 does not."""

    workflow: int
    name: str
    hardware: str = ""

    @classmethod
    def of(cls, workflow: int, name: str, labels: Iterable[str] = ()) -> Self:
        return cls(workflow, *_name_and_hardware(name, tuple(labels)))

    def is_like(self, other: "JobKey") -> bool:
        """Whether it is the same job on the same hardware, in whichever workflow."""
        return (self.name, self.hardware) == (other.name, other.hardware)


def may_be_shards(one: JobKey, other: JobKey) -> bool:
    """Whether two jobs' names differ only by a bare number, as `test (1)` and `test (2)`."""
    unnumbered = {replace(key, name=_BARE_NUMBER.sub("", key.name)) for key in (one, other)}
    return one != other and len(unnumbered) == 1


def counterpart(key: JobKey, there: Collection[JobKey], here: Collection[JobKey]) -> JobKey | None:
    """The job at another commit that this one is compared with. `here` are its own commit's."""
    same_workflow = [each for each in there if each.workflow == key.workflow]
    if key in there:
        return key
    if not same_workflow:  # trunk may run it in another, but every workflow has its own "build"
        return next((each for each in there if each.is_like(key) and " " in key.name), None)
    replaced = [each for each in same_workflow if each not in here and _is_bumped(each, key)]
    return max(replaced, key=lambda each: _likeness(each.name, key.name), default=None)


def bumped_values(old: JobKey, new: JobKey) -> set[str]:
    """The versions in a job's new name that its old one lacks."""
    return set(_VERSION.findall(new.name)) - set(_VERSION.findall(old.name))


@lru_cache(maxsize=10_000)  # every look at a commit meets all its jobs again
def _name_and_hardware(name: str, labels: tuple[str, ...]) -> tuple[str, str]:
    return base_name(name), hardware_of(name, labels)


def _is_bumped(old: JobKey, new: JobKey) -> bool:
    return old.hardware == new.hardware and _VERSION.sub("", old.name) == _VERSION.sub("", new.name)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, _WORD.findall(one), _WORD.findall(other)).ratio()
