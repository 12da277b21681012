"""What one step ran: its tools, how far each got, and whether it left the rest undone."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.logs.account import StepLog, ToolRun
from bot.logs.closing import tells_of_a_check
from bot.logs.python_runs import pytest_runs, unittest_runs
from bot.logs.scripts import echoed_check, parse
from bot.logs.steps import Heading
from bot.logs.text import Log
from bot.logs.tools import TOOLS

_SUMMARIES = {tool.name: re.compile(tool.summary) for tool in TOOLS if tool.summary}
_STOP = re.compile(
    r"ninja: build stopped|Stopping at first consistent failure"
    r"|g?make\S*: Target .* not remade because|.*errors prevented further checking"
    r"|\[INFO\] .* \.+ ?SKIPPED$|\S+ +NO STATUS$|.*\*\*\*Not Run (?!\(Disabled)"
    r"|FAIL\t\S+ \[\w+ failed"
    # A compiler or a linter reads no further in a file after these.
    r"|\S+:\d+:\d+: (?:fatal error: |E999 )|fatal error: too many errors|(?:\S+ )?invalid-syntax: "
    r"|compilation terminated due to "
)
_FAILED_TARGET = re.compile(r"g?make: \*\*\* \[(?:.*: )?(\S+)\] Error")
_GOES_ON = re.compile(r".*continuing with the rest of the tests(?P<always> due to continue-thr)?")
_RETRY = re.compile(r"Retrying single test|Got exit code -?\d+, retrying|Retrying\.\.\.$")
# Without --no-fail-fast, cargo leaves out the test programs after one that failed.
_CARGO_WENT_ON = re.compile(r"error: \d+ targets? failed")
_NAMES_A_FILE = re.compile(r"(?:.*?\s)??(\w[\w/-]*\.[a-z]\w{0,4})(?:[\s:]|$)")
_MOST_INPUTS = 1000
_MOST_CLOSING = 200
_COMMAND_LIKE = re.compile(r"[+.a-z/]")


def step_log(log: Log, lines: range, heading: Heading, failed_as: str | None = None) -> StepLog:
    """`failed_as` is the name of a step that failed."""
    went_on = list(log.find(_GOES_ON, lines.start, lines.stop))
    resumed = [at for at, _ in (*went_on, *log.find(_RETRY, lines.start, lines.stop))]
    resumed_at = log.numbers[max(resumed)] if resumed else 0
    runs = (*pytest_runs(log, lines), *unittest_runs(log, lines), *_other_runs(log, lines))
    # PyTorch's harness runs pytest with -x, and starts it again after each failure.
    runs = tuple(_resumed(run) if run.stop and run.lines[0] < resumed_at else run for run in runs)
    echoed = (echoed_check(log[at]) for at, _ in log.find(_COMMAND_LIKE, lines.start, lines.stop))
    script = parse(heading.script)
    is_opaque = any(not each.tool for each in script.checks)
    named = log.find(_NAMES_A_FILE, lines.start, lines.stop) if is_opaque and not runs else ()
    return StepLog(
        name=heading.title if failed_as is None else failed_as,
        heading=heading.title,
        failed=failed_as is not None,
        script=heading.script,
        blank_secrets=heading.blank_secrets,
        runs=tuple(sorted(runs, key=lambda run: run.lines[1])),
        commands=tuple(filter(None, echoed)),
        closing=_closing(log, lines, runs) if is_opaque and runs else (),
        inputs=tuple(dict.fromkeys(found[1] for _, found in named))[:_MOST_INPUTS],
        left_early=script.may_exit_early and not runs and any(e.runs_tests for e in script.checks),
        stop=next((log[at] for at, _ in log.find(_STOP, lines.start, lines.stop)), ""),
        failed_target=next(
            (m[1] for _, m in log.find(_FAILED_TARGET, lines.start, lines.stop)), ""
        ),
        kept_going=any(found["always"] for _, found in went_on),
    )


def _closing(log: Log, lines: range, runs: Sequence[ToolRun]) -> tuple[str, ...]:
    start = bisect_right(log.numbers, max(run.lines[1] for run in runs))
    last = (log[at].strip()[:200] for at in range(start, lines.stop)[:_MOST_CLOSING])
    return tuple(dict.fromkeys(filter(tells_of_a_check, last)))


def _resumed(run: ToolRun) -> ToolRun:
    return replace(run, stop="", may_have_stopped=False)


def _other_runs(log: Log, lines: range) -> Iterator[ToolRun]:
    cargo_went_on = any(log.find(_CARGO_WENT_ON, lines.start, lines.stop))
    for tool, summary in _SUMMARIES.items():
        for at, found in log.find(summary, lines.start, lines.stop):
            failed, tests = (found.groupdict().get(group) for group in ("failed", "tests"))
            yield ToolRun(
                tool=tool,
                lines=(log.numbers[at], log.numbers[at]),
                failed=bool(failed),
                tests=int(tests) if tests else None,
                may_have_stopped=tool == "cargo" and bool(failed) and not cargo_went_on,
            )
