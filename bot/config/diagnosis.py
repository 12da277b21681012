"""The `diagnosis` section of a repository in config.yaml."""

from bot.config.section import Section


class DiagnosisPolicy(Section):
    pass
