"""The `confirmation` section of a repository in config.yaml."""

from pydantic import Field, PositiveFloat

from bot.config.section import Section, Several


class ConfirmationPolicy(Section):
    wait_minutes: PositiveFloat = 120  # for a runner to begin
    hours_per_day: PositiveFloat = 12  # of runner time; the day starts at 00:00 UTC
    trunk_reserve: float = Field(0.25, ge=0, le=1)  # the share that open pull requests can't use
    rerun_on_trunk: Several[str] = ()  # globs over the jobs that are safe to re-run there

    def allowance(self, for_pull: bool) -> float:
        """The seconds of runner time after which nothing more starts today."""
        return self.hours_per_day * 3600 * (1 - self.trunk_reserve * for_pull)
