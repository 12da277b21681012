"""How a command is declared. The parser, `!help` and the reference all read the declaration."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, get_origin

from pydantic import BaseModel, ConfigDict


class Access(Enum):
    ANYONE = "anyone"
    AUTHOR = "write access, or the pull request's author"
    AUTHOR_UNLESS_FORK = "write access, or the pull request's author unless it is from a fork"
    WRITE = "write access"


@dataclass(frozen=True)
class Arg:
    """Annotates a command's field: a bool is a switch, and a tuple takes several values."""

    label: str = ""  # what stands for the value in a usage line
    flags: tuple[str, ...] = ()  # none for a positional argument
    shape: str = ".+"  # a regular expression that a value must match
    choices: tuple[str, ...] = ()
    commas: bool = False  # whether commas separate values too
    repeats: bool = False  # whether a value that is given twice is kept twice

    def accepts(self, value: str) -> bool:
        return re.fullmatch(self.shape, value, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Parameter:
    field: str
    arg: Arg
    required: bool
    switch: bool
    many: bool

    @property
    def usage(self) -> str:
        value = self.arg.label + ("…" if self.many else "")
        words = " ".join(filter(None, [*self.arg.flags[:1], value]))
        return words if self.required else f"[{words}]"


class Command(BaseModel):
    """A subclass's docstring is its line in `!help`."""

    model_config = ConfigDict(frozen=True)
    word: ClassVar[str]
    access: ClassVar[Access] = Access.WRITE
    needs_server: ClassVar[bool] = False
    is_final: ClassVar[bool] = False  # it can't be undone, so a question does not count as one

    @classmethod
    def parameters(cls) -> list[Parameter]:
        return [
            Parameter(
                field=name,
                arg=next(note for note in field.metadata if isinstance(note, Arg)),
                required=field.is_required(),
                switch=field.annotation is bool,
                many=get_origin(field.annotation) is tuple,
            )
            for name, field in cls.model_fields.items()
        ]

    @classmethod
    def usage(cls) -> str:
        return " ".join([f"!{cls.word}", *(parameter.usage for parameter in cls.parameters())])

    @classmethod
    def summary(cls) -> str:
        return " ".join((cls.__doc__ or "").split())
