"""The settings that hold now: config.yaml's, under each repository's last good file."""

import logging
from functools import lru_cache

from bot.config import override
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.store import overrides
from bot.store.database import Database

log = logging.getLogger(__name__)


def policy_in_force(config: Config, database: Database, repo: str) -> Policy | None:
    """None for a repository that config.yaml doesn't list. It costs one query, and no API call."""
    policy = config.policy(repo)
    if not (policy and policy.allow_override):
        return policy
    content = overrides.get(database, repo).content
    return _applied(repo, policy.model_dump_json(by_alias=True), content) if content else policy


def config_in_force(config: Config, database: Database) -> Config:
    policies = {repo: policy_in_force(config, database, repo) for repo in config.repositories}
    return config.model_copy(update={"repositories": policies})


@lru_cache(maxsize=1000)
def _applied(repo: str, operators: str, content: bytes) -> Policy:
    policy = Policy.model_validate_json(operators)
    try:
        return override.apply(policy, content)
    except BadInput as misfit:  # config.yaml, or Sheriff, has changed since it was judged
        log.warning("%s has only config.yaml's settings. %s", repo, misfit)
        return policy.model_copy(update={"dry_run": policy.dry_run or override.is_dry(content)})
