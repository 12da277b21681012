"""From the branches that someone typed to those that are picked onto."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from bot.errors import BadInput

_MOST_TARGETS = 10


@dataclass(frozen=True)
class Target:
    name: str
    problem: str | None = None  # why there can be no pick, and what to do


def choose_targets(
    typed: Iterable[str], branches: Collection[str], allowed: Collection[str], landed_on: str
) -> list[Target]:
    """A mistake in one name leaves the others standing."""
    usable = sorted(name for name in branches if any(fnmatchcase(name, glob) for glob in allowed))
    found: dict[str, Target] = {}
    for word in typed:
        if set(word) & set("*?["):  # none of which a branch's name may hold
            matching = [name for name in usable if fnmatchcase(name, word) and name != landed_on]
            none = Target(word, f"No branch that takes cherry-picks matches `{word}`.")
            targets = [Target(name) for name in matching] or [none]
        else:
            targets = [_named(word, branches, usable, allowed)]
        found |= {target.name: target for target in targets}
        if len(found) > _MOST_TARGETS:
            raise BadInput(f"That is over {_MOST_TARGETS} branches. Please name fewer at a time.")
    return list(found.values())


def _named(
    word: str, branches: Collection[str], usable: list[str], allowed: Collection[str]
) -> Target:
    alike = [name for name in branches if name.lower() == word.lower()]
    name = alike[0] if len(alike) == 1 else word
    if name in usable:
        return Target(name)
    if name in branches:
        globs = ", ".join(f"`{glob}`" for glob in allowed) or "none"
        return Target(
            name, f"`{name}` takes no cherry-picks: `cherry_pick.targets` allows {globs}."
        )
    nearest = [each for each in usable if each.endswith(f"/{word}")]
    nearest += get_close_matches(word, usable, n=1)
    remedy = f"Did you mean `{nearest[0]}`?" if nearest else "Check its name, and ask again."
    return Target(word, f"There is no branch `{word}`. {remedy}")
