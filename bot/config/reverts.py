"""The `reverts` section of a repository in config.yaml: which reverts get a diagnosis."""

from bot.config.section import Section, Several


class RevertPolicy(Section):
    accounts: Several[str] = ("pytorch-auto-revert[bot]",)  # whose revert comments are believed
    commits: bool = True  # also answer revert commits that are pushed to trunk
