"""The `audit` section of a repository in config.yaml."""

from typing import Literal

from pydantic import Field

from bot.config.section import Section, Several


class AuditPolicy(Section):
    automatic: bool = False  # audit trusted pull requests that touch tests, unasked
    runner: str | None = None  # by default the first that runs Python tests, a CPU one if any
    devices: Several[Literal["cuda", "xpu", "mps"]] = ("cuda", "xpu", "mps")  # to simulate
    max_files: int = Field(200, ge=1, le=500)  # past this, only test files that changed
    fail_on_lost_tests: bool = True  # false: removed or skipped tests leave the check neutral
