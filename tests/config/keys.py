"""The settings, by their dotted names."""

from typing import get_args, get_origin

from pydantic import BaseModel

from bot.config import override
from bot.config.sync import Upstream


def keys_of(kind, above=""):
    """Every setting's dotted name, with `*` for a name that the user chooses."""
    if isinstance(kind, type) and issubclass(kind, BaseModel) and kind is not Upstream:
        fields = {field.alias or name: field for name, field in kind.model_fields.items()}
        return [
            key
            for name, field in fields.items()
            for key in keys_of(field.annotation, f"{above}{name}.") or [above + name]
        ]
    above += "*." if get_origin(kind) is dict else ""
    return [key for inner in get_args(kind) for key in keys_of(inner, above)]


def is_operators(key):
    return any(f"{key}.".startswith(f"{each}.") for each in override.OPERATORS_KEYS)
