"""The test runners and linters that Sheriff can tell in a script, and the line that ends each."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Tool:
    name: str
    command: str
    summary: str = ""  # its groups are `tests` and `failed`; pytest and unittest have own readers
    fail_fast: str = ""  # the options with which it stops at a failure
    is_silent: bool = False  # it may run and print nothing
    sums_up_each_part: bool = False  # and so one command prints any number of summaries


TOOLS = (
    Tool("pytest", r"(?:pytest|py\.test)\b"),
    Tool("unittest", r"unittest\b", fail_fast=r"--failfast|-[a-z]*f[a-z]*"),
    Tool(
        "ctest",
        r"ctest\b",
        r"\d+% tests passed, (?:0|(?P<failed>\d+)) tests failed out of (?P<tests>\d+)",
        "--stop-on-failure",
    ),
    Tool("gtest", r"(?!)", r"\[=+\] (?P<tests>\d+) tests? from .* ran\b", "--gtest_fail_fast"),
    Tool(
        "cargo",
        r"cargo test\b",
        r"test result: (?:ok|(?P<failed>FAILED))\. (?P<tests>\d+)",
        sums_up_each_part=True,
    ),
    Tool(
        "go",
        r"go test\b",
        r"(?:ok  |(?P<failed>FAIL))\t\S+\s",
        "-?-failfast",
        sums_up_each_part=True,
    ),
    Tool(
        "jest",
        r"(?:jest|vitest)\b",
        r" *Tests:? +(?P<failed>\d+ failed)?.*?(?P<tests>\d+)(?: total|\))$",
        "--bail.*|-b",
    ),
    Tool("node", r"node(?: -\S+)* --test(?: |$)", r"[#\u2139] fail (?:0|(?P<failed>\d+))$"),
    Tool("mocha", r"(?!)", r" +\d+ passing \(\d+m?s\)$"),
    Tool(
        "maven",
        r"\S*mvnw?\b",
        r"\[(?:(?P<failed>ERROR)|\w+)\] Tests run: (?P<tests>\d+), .*Skipped: \d+$",
        sums_up_each_part=True,
    ),
    Tool(
        "bazel",
        r"bazel(?:isk)? test\b",
        r"Executed \d+ out of (?P<tests>\d+) tests?: (?P<failed>.*fail)?",
    ),
    Tool(
        "mypy",
        r"mypy\b",
        r"Success: no issues found|(?P<failed>Found \d+ errors? in \d+ files?)",
    ),
    Tool(
        "formatter",
        r"ruff format\b|black\b",
        r"(?P<failed>\d+ files? would be reformatted)|\d+ files? (?:already f|would be left)",
    ),
    Tool("ruff", r"ruff\b", r"All checks passed!|(?P<failed>Found \d+ errors?(?:\.| \(\d+ fix))"),
    Tool("pyright", r"pyright\b", r"(?:0|(?P<failed>\d+)) errors?, \d+ warnings?, \d+ "),
    Tool(
        "linter",
        r"(?:flake8|pyflakes|pycodestyle|pylint|isort|codespell|eslint|prettier|tsc|shellcheck"
        r"|clang-format|clang-tidy|cpplint|pre-commit|lintrunner|cargo (?:fmt|clippy))\b",
        is_silent=True,
    ),
    Tool("compiler", r"(?:cc|c\+\+|gcc|g\+\+|clang(?:\+\+)?|nvcc|hipcc)(?: |$)", is_silent=True),
)
TEST_RUNNERS = (
    *("pytest", "unittest", "ctest", "gtest", "cargo", "go"),
    *("jest", "node", "mocha", "maven", "bazel"),
)


def tool_of(command: str) -> Tool | None:
    return next((tool for tool in TOOLS if re.match(tool.command, command)), None)
