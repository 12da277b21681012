"""What PyTorch's bots say in their comments. Check who wrote one before reading it here."""

import re
from collections.abc import Iterable

from bot.commands.lines import own_words

_REVERT = re.compile(r"@pytorch(?:merge)?bot\s+revert\b", re.IGNORECASE)
_HUD_COMMIT = re.compile(r"/hud/[\w.-]+/[\w.-]+/([0-9a-f]{40})\b")
_MERGE_STARTED = re.compile(r"\s*#+ Merge started\b")
_IGNORING = re.compile(
    r"^Your change will be merged while ignoring the following \d+ checks?:(.*)", re.M
)


def is_one_of(login: str, accounts: Iterable[str]) -> bool:
    """`name[bot]` is an App and `name` is anyone who registered it: they are not the same."""
    return login.lower() in (account.lower().removeprefix("@") for account in accounts)


def asks_for_revert(comment: str) -> bool:
    return any(map(_REVERT.match, own_words(comment)))


def accused_commit(comment: str) -> str | None:
    found = _HUD_COMMIT.search(comment)
    return found[1] if found else None


def starts_merge(comment: str) -> bool:
    return bool(_MERGE_STARTED.match(comment))


def ignored_checks(comment: str) -> str:
    """The links to the checks that a merge ignores. Their names hold commas and brackets."""
    found = _IGNORING.search(comment) if starts_merge(comment) else None
    return found[1].strip() if found else ""
