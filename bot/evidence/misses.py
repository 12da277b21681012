"""Counts the tries at something that GitHub does not have yet, such as a log."""

from bot.store.values import Cache

_TRIES = 6


def worth_retrying(cache: Cache, what: str) -> bool:
    """Counts one more miss. After a few, it is better to say that something is missing."""
    misses = (cache.get(f"misses/{what}", int) or 0) + 1
    return cache.put(f"misses/{what}", int, misses) < _TRIES


def forget_misses(cache: Cache, what: str) -> None:
    if cache.get(f"misses/{what}", int):
        cache.put(f"misses/{what}", int, 0)
