"""The `diagnosis` section of a repository in config.yaml."""

from pydantic import Field

from bot.config.section import Section, Several
from bot.diagnosis.reports import REPORT_ARTIFACTS


class DiagnosisPolicy(Section):
    automatic: bool = True  # false: diagnose only when someone says `!diagnose`
    comment: bool = True  # false: unless asked, write only the check run
    update_seconds: int = Field(15, ge=0, le=3600)  # the least time between a commit's updates
    baseline_commits: int = Field(10, ge=1, le=100)  # how far back to look for a job's result
    reports: Several[str] = REPORT_ARTIFACTS  # globs: the artifacts that hold JUnit reports
    unstable_jobs: Several[str] = ()  # globs: the jobs whose failures blame nobody
    flaky_days: int = Field(14, ge=0)  # how long a pass on a re-run excuses the same failure
    history_days: int = Field(90, ge=1)  # how long failures are kept
