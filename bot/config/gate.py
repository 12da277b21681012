"""The `gate` section of a repository in config.yaml."""

from pydantic import Field

from bot.config.section import Section, Several


class GatePolicy(Section):
    enabled: bool = False  # true: the check run `Sheriff` is safe to require
    required: Several[str] = ()  # globs: the workflows, jobs or other checks that must have run
    required_in_queue: Several[str] | None = None  # the same for a merge queue, if it differs
    ignore: Several[str] = ()  # globs: the workflows and other checks that are not CI
    quiet_seconds: int = Field(60, ge=0, le=3600)  # how long to wait for more CI after the last
    start_minutes: int = Field(15, ge=1, le=1440)  # how long CI may take to start
    stall_hours: int = Field(24, ge=1, le=168)  # how long CI may go without any progress
    pass_without_ci: bool = False  # true: a commit for which no CI starts passes
    warn_on_ignored: bool = True  # gate or no gate: warn when a merge ignores a new failure
