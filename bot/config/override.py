"""A repository's own `.github/sheriff.yaml`, laid over its policy in config.yaml."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import yaml

from bot.config import yaml_file
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput

FOLDER = ".github"
PATHS = (f"{FOLDER}/sheriff.yaml", f"{FOLDER}/sheriff.yml")
LIMIT = 64_000  # bytes
_MOST_SYNCED_BRANCHES = 50
_DRY_LINE = re.compile(r"^dry_run: *true\b", re.MULTILINE | re.IGNORECASE)

_SPENDS = "it spends runner time"
_READS = "it widens what Sheriff reads"
_OBEYS = "it changes whom Sheriff believes"
# Each with its reason, and with every key below it. `*` is any branch.
OPERATORS_KEYS = {
    "runners": "it says which commands run, and where",
    "rules": "it applies to every repository",
    "allow_override": "it says whether this file is read",
    "upstreams": _READS,
    "sync.*.upstream": _READS,
    "sync.*.carry.from": "it goes with `carry.upstream`",
    "sync.*.carry.upstream": _READS,
    "merge_bots": _OBEYS,
    "reverts.accounts": _OBEYS,
    "cherry_pick.test_on": _SPENDS,
    "confirmation": _SPENDS,
    "rerun.per_commit": _SPENDS,
    "audit.runner": _SPENDS,
    "audit.max_files": _SPENDS,
    "diagnosis.history_days": "it spends the server's disk",
}
# Switches that the file may move only to the value with which Sheriff does less.
ONE_WAY_KEYS = {
    "dry_run": True,
    "audit.automatic": False,
    "rerun.automatic": False,
    "merge.enabled": False,
    "trunk.watch": False,
    "reverts.commits": False,
}


def judge(policy: Policy, content: bytes, name: str) -> Policy:
    """The policy that the file gives. Raises BadInput, which names the first mistake's key."""
    merged = _merged(policy, content, name)
    for key, quiet in ONE_WAY_KEYS.items():
        if _value(policy, key) == quiet != _value(merged, key):
            raise BadInput(
                f"{name}: {key}: only Sheriff's operator can switch this "
                f"{'off' if quiet else 'on'}, in config.yaml; remove it here"
            )
    return merged


def apply(policy: Policy, content: bytes) -> Policy:
    """For a file that was judged good. Where the operator has since set a switch, that holds."""
    settings = _settings(_merged(policy, content, PATHS[0]))
    for key, quiet in ONE_WAY_KEYS.items():
        if _value(policy, key) == quiet:
            *sections, switch = key.split(".")
            reduce(dict.__getitem__, sections, settings)[switch] = quiet
    return Policy.model_validate(settings)


def is_dry(content: bytes) -> bool:
    """Whether the file asks for a dry run, whatever is wrong with the rest, its syntax included."""
    try:
        given = yaml_file.parse(content, PATHS[0], LIMIT)
        asked = given.get("dry_run") if isinstance(given, dict) else None
        return yaml_file.checked({"dry_run": asked}, PATHS[0], Policy).dry_run
    except BadInput:
        return _DRY_LINE.search(content.decode("utf-8-sig", errors="replace")) is not None


def made_dry(content: bytes) -> bytes:
    """A file that was judged good, with `dry_run: true` added."""
    given = yaml_file.parse(content, PATHS[0], LIMIT) or {}
    return yaml.safe_dump(given | {"dry_run": True}, encoding="utf-8", allow_unicode=True)


def why_too_big(size: int, name: str) -> str | None:
    too_big = f"{name} is over the limit of {LIMIT // 1000} KB. Is it the right file?"
    return too_big if size > LIMIT else None


def _merged(policy: Policy, content: bytes, name: str) -> Policy:
    if too_big := why_too_big(len(content), name):
        raise BadInput(too_big)
    given = yaml_file.parse(content, name, LIMIT)
    if refusal := next(_refusals(given), None):
        raise BadInput(f"{name}: {refusal}")
    merged = yaml_file.checked(_laid_over(_settings(policy), given), name, Policy)
    if excess := next(_excesses(policy, merged), None):
        raise BadInput(f"{name}: {excess}")
    return merged


def _refusals(given: Any, above: tuple[str, ...] = ()) -> Iterator[str]:
    for key, value in given.items() if isinstance(given, dict) else ():
        if value is None:  # as in config.yaml, a key with no value sets nothing
            continue
        path = (*above, str(key))
        place = ".".join(path)
        pattern = ".".join(("sync", "*", *path[2:])) if above[:1] == ("sync",) else place
        if place == "repositories":
            yield "repositories: this file is for one repository; move its keys to the top level"
        elif why := OPERATORS_KEYS.get(pattern):
            yield f"{place}: only Sheriff's operator can set this, in config.yaml, as {why}"
        elif place in Config.model_fields.keys() - Policy.model_fields.keys():
            yield f"{place}: only Sheriff's operator can set this, in config.yaml"
        else:
            yield from _refusals(value, path)


def _excesses(policy: Policy, merged: Policy) -> Iterator[str]:
    """Syncs use up a rate limit that the installation's other repositories share."""
    if len(merged.sync.keys() - policy.sync.keys()) > _MOST_SYNCED_BRANCHES:
        yield f"sync: list at most {_MOST_SYNCED_BRANCHES} branches"
    granted = {each.schedule for each in policy.sync.values()}
    for branch, each in merged.sync.items():
        if each.schedule and each.schedule not in granted and len(each.schedule.split()) > 5:
            yield f"sync.{branch}.schedule: write five fields, with none for seconds"


def _laid_over(under: Any, over: Any) -> Any:
    """Mappings merge key by key. A list, like any other value, replaces what was there."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _laid_over(under.get(key), value) for key, value in over.items()}
    return under if over is None else over


def _settings(policy: Policy) -> dict[str, Any]:
    return policy.model_dump(by_alias=True)


def _value(policy: Policy, key: str) -> object:
    return reduce(getattr, key.split("."), policy)
