"""The `merge` section of a repository in config.yaml."""

from typing import Literal

from bot.config.section import Section


class MergePolicy(Section):
    enabled: bool = False  # true: `!merge` is obeyed
    method: Literal["squash", "merge", "rebase"] = "squash"
