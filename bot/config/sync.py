"""The `sync` section of a repository in config.yaml."""

from bot.config.section import Section


class SyncPolicy(Section):
    pass
