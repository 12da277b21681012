"""The `reverts` section of a repository in config.yaml."""

from bot.config.section import Section


class RevertPolicy(Section):
    pass
