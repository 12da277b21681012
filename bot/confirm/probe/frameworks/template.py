"""Run any other test tool from a command template, one test at a time."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from string import Template

from ..model import SUITE, Result, Status, Unusable
from ..process import ProcessExit
from ..tree import Tree
from .record import hung


@dataclass(frozen=True)
class _Tool:
    """Most tools exit 0 when no test matches, so each outcome must be read in their output."""

    command: str
    passed: str
    failed: str
    skipped: str
    absent: str


_UNKNOWN_TOOL = _Tool("", passed="", failed="", skipped="(?!)", absent="(?!)")
_TOOLS = {
    "cargo": _Tool(
        "cargo test -- --exact $test",
        passed=r"^test result: ok\. [1-9]",
        failed=r"^test result: FAILED|\(signal: \d+",
        skipped=r"^test result: ok\..* [1-9]\d* ignored",
        absent=r"^test result: ok\. 0 passed",
    ),
    "ctest": _Tool(
        "ctest --output-on-failure -R ^$pattern$$",
        passed=r"Test +#\d+: .* Passed ",
        failed=r"\*\*\*(Failed|Exception|Timeout)|Subprocess aborted",
        skipped=r"\*\*\*(Skipped|Not Run \(Disabled)",
        absent=r"No tests were found",
    ),
    "gtest": _Tool(
        "",
        passed=r"^\[       OK \]",
        failed=r"^\[ RUN      \]",
        skipped=r"^\[  SKIPPED \]|YOU HAVE \d+ DISABLED",
        absent=r"\] 0 tests from 0 test",
    ),
    "maven": _Tool(
        "mvn --batch-mode test -Dtest=$test -Dsurefire.failIfNoSpecifiedTests=false",
        passed=r"Tests run: ([1-9]\d*), Failures: 0, Errors: 0, Skipped: (?!\1\b)",
        failed=r"Tests run: \d+, Failures: ([1-9]|0, Errors: [1-9])|The forked VM terminated",
        skipped=r"Tests run: \d+, .*Skipped: [1-9]",
        absent=r"BUILD SUCCESS",
    ),
}


def command(tree: Tree, test: str) -> list[str]:
    """Split first and substitute after, so that a test's name stays inside one argument."""
    template = tree.recipe.command or _tool(tree).command
    if test == SUITE and re.search(r"\$\{?(test|pattern)\b", template):
        raise Unusable("This runner's command runs one test at a time. Name the test.")
    if test.startswith(("-", "@")):
        raise Unusable(f"The name {test} would be taken for an option.")
    if tree.recipe.framework == "maven" and "#" not in test:
        test = re.sub(r"(?<=[\w$])\.([a-z_]\w*)$", r"#\1", test)  # logs print Class.method
    pattern = re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", test)
    values = {"test": test, "pattern": pattern, "python": tree.python}
    words = [Template(word).substitute(values) for word in shlex.split(template)]
    return [*words, *tree.recipe.args]


def run_test(tree: Tree, test: str) -> Result:
    ending = tree.run(command(tree, test), tree.recipe.timeout)
    if ending.status is None:
        return hung(test, tree.recipe.timeout, ending)
    if ending.status == 127:
        raise Unusable(ending.last_line)
    tool = _tool(tree)

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, ending.output, re.MULTILINE))

    if ending.status:
        status: Status = "failed" if says(tool.failed) else "uncollected"
        headline = f"The test process {ending}" if ending.status < 0 else complaint(ending)
        output = ending.output[-12_000:]
        return Result(
            test, "crashed" if ending.status < 0 else status, headline, output, (test or "all",)
        )
    if says(tree.recipe.passed or tool.passed):
        return Result(test, "passed")
    if says(tool.skipped):
        return Result(test, "skipped")
    if says(tool.absent):
        return Result(test, "absent")
    return Result(test, "unfinished", "the command succeeded, but did not show that the test ran")


def _tool(tree: Tree) -> _Tool:
    return _TOOLS.get(tree.recipe.framework or "", _UNKNOWN_TOOL)


def complaint(ending: ProcessExit) -> str:
    panic = re.search(r"panicked at .*\n(.+)", ending.output)
    found = panic or re.search(
        r"(?im)^(.*\b(?:\w*error|assert\w*|\w*exception|failure)\b.*)", ending.output
    )
    return (found[1] if found else ending.last_line or f"The command {ending}").strip()[:500]
