"""The `rerun` section of a repository in config.yaml."""

from pydantic import Field

from bot.config.section import Section


class RerunPolicy(Section):
    automatic: bool = True  # once, for a job that a machine's fault kept from its tests
    per_commit: int = Field(3, ge=0)  # how often `!rerun` is obeyed for one commit
