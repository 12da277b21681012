"""What diagnosis keeps between jobs, to spare GitHub's rate limit and to read each log once."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from bot.jobs.job import Context
from bot.store import memos

T = TypeVar("T")

_TRIES = 6
_adapter: Any = cache(TypeAdapter)


def recall(context: Context, key: str, kind: type[T]) -> T | None:
    stored = memos.get(context.database, context.github.name, key)
    try:
        return None if stored is None else cast(T, _adapter(kind).validate_json(stored))
    except ValidationError:  # an earlier release wrote it
        return None


def remember(context: Context, key: str, kind: type[T], value: T) -> T:
    memos.put(context.database, context.github.name, key, _adapter(kind).dump_json(value))
    return value


def worth_retrying(context: Context, what: str) -> bool:
    """Counts one more miss. After a few, it is better to say that something is missing."""
    misses = (recall(context, f"misses/{what}", int) or 0) + 1
    return remember(context, f"misses/{what}", int, misses) < _TRIES


def forget_misses(context: Context, what: str) -> None:
    if recall(context, f"misses/{what}", int):
        remember(context, f"misses/{what}", int, 0)
