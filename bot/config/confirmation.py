"""The `confirmation` section of a repository in config.yaml."""

from bot.config.section import Section


class ConfirmationPolicy(Section):
    pass
