"""The `cherry_pick` section of a repository in config.yaml."""

from bot.config.section import Section


class PickingPolicy(Section):
    targets: tuple[str, ...] = ("*",)
