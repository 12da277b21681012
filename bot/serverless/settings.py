"""`.github/sheriff.yaml` as the whole of the settings. With no operator, it may set any key."""

from collections.abc import Iterator, Sequence

from bot.config import override, yaml_file
from bot.config.file import Config
from bot.config.policy import Policy
from bot.config.rules import Rule
from bot.errors import BadInput
from bot.flows.overrides.reading import OverrideFile, find_override
from bot.github.client import GitHub


class _Settings(Policy):
    rules: tuple[Rule, ...] = ()


def read_settings(github: GitHub) -> tuple[Config, list[str]]:
    """From the default branch, with a line for each key that does nothing here."""
    file = find_override(github) or OverrideFile(override.PATHS[0])
    if file.mistake:
        raise BadInput(file.mistake)
    settings = parse_settings(file.content, file.path)
    idle = [
        f"{file.path}: {key} needs Sheriff's server, and is ignored." for key in _idle(settings)
    ]
    return serverless_config(github.name, settings, settings.rules), idle


def parse_settings(content: bytes, name: str) -> _Settings:
    given = yaml_file.parse(content, name, override.LIMIT)
    for key in given if isinstance(given, dict) else ():
        if key == "repositories":
            raise BadInput(f"{name}: {key}: it is for one repository; move its keys to the top")
        if key in Config.model_fields and key not in _Settings.model_fields:
            raise BadInput(f"{name}: {key}: this needs Sheriff's server; remove it here")
    return yaml_file.checked(given, name, _Settings)


def serverless_config(repo: str, policy: Policy, rules: Sequence[Rule]) -> Config:
    """With all turned off that needs a runner, or has to remember what a log said."""
    settings = policy.model_dump(by_alias=True, include=set(Policy.model_fields))
    settings["allow_override"] = False  # it has been read
    settings["trunk"]["watch"] = settings["audit"]["automatic"] = False
    settings["merge"]["enabled"] = False  # a workflow's merge would start no CI on trunk
    settings["cherry_pick"]["test_on"] = None
    return Config(repositories={repo: Policy.model_validate(settings)}, rules=tuple(rules))


def _idle(policy: Policy) -> Iterator[str]:
    if policy.trunk.watch and policy.trunk.model_fields_set & {"watch", "action", "on_call"}:
        yield "trunk"
    if policy.audit.automatic:
        yield "audit.automatic"
    if policy.cherry_pick.test_on:
        yield "cherry_pick.test_on"
