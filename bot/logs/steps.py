"""A job's log as its steps, and which of them failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto
from itertools import pairwise

from bot.lazy_pattern import lazy_pattern
from bot.logs.cues import is_summary
from bot.logs.passes import RUN_PASSED
from bot.logs.text import Log

_MAX_PARTS = 20
_START = lazy_pattern(r"##\[group\]Run |Post job cleanup\.|##\[section\]Starting: ")
_COMMAND = lazy_pattern(r"##\[(?:endgroup|group|error)\]")
_SETTINGS = lazy_pattern(r"shell: |with:$|env:$")
_SHELL = lazy_pattern(r"shell: ")
_VARIABLE = lazy_pattern(
    r"(?m)^  (\w+): ?(.*(?:\n(?!  \w+:).+)*)"
)  # a value may take several lines
_BLANK_SECRET = lazy_pattern(r"(?i)  (?P<name>\w*(?:token|key|secret|passw|cred|auth)\w*):$")
# Every job has GitHub's own token, which its shape gives away.
_GIVEN_SECRET = lazy_pattern(r"(?i)(?!  (?:(?:github|gh|repo)[-_])?token: ).*\*\*\*")
_ERROR = lazy_pattern(r"##\[error\]")
_EXIT = lazy_pattern(r"##\[error\]Process completed with exit code")
_PASSED = lazy_pattern(r"Finished: SUCCESS|Job succeeded|Done\. Your build exited with 0")
_CLEANED_UP = lazy_pattern(r"Cleaning up orphan processes")
# How other systems, and GitHub's web page, end a failed command.
_FAILED = lazy_pattern(
    r"Error: Process completed with exit code|.{0,3}Error: The command exited with status"
    r"|Build step '.*' marked build as failure|Finished: (?:FAILURE|UNSTABLE|ABORTED)"
    r"|ERROR: Job failed|The command \".*\" (?:failed and )?exited with [1-9]|Exited with code"
    r"|error: Bad exit status from"
)


@dataclass(frozen=True)
class FailedStep:
    """A step that failed, as GitHub's jobs API gives it."""

    name: str
    started_at: datetime
    completed_at: datetime


class Ending(Enum):
    FAILED = auto()
    UNKNOWN = auto()  # a tool's own output, or an excerpt
    NO_ERROR = auto()  # GitHub reported none, but a script may have hidden its exit status
    PASSED = auto()


@dataclass(frozen=True)
class Heading:
    """What the runner prints before a step's output."""

    title: str = ""
    script: str = ""
    blank_secrets: tuple[str, ...] = ()
    has_secret: bool = False
    shell: str = ""
    variables: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Layout:
    parts: dict[range, str]  # where to look, with the step's name; each ends with its failure
    ending: Ending
    headings: dict[int, Heading]  # by line


def lay_out(log: Log, failed: Sequence[FailedStep] | None) -> Layout:
    """Finds the failed steps, and blanks the scripts that the runner echoes before each step."""
    headings = {at: found for at, _ in log.find(_START) if (found := _take_heading(log, at))}
    exits = [at + 1 for at, _ in log.find(_EXIT)]
    steps = [range(*ends) for ends in pairwise(sorted({0, *headings, *exits, len(log)}))]
    parts = [part for lines in steps if (part := _to_last_error(log, lines))]
    if named := _named_parts(log, failed or (), list(headings), parts):
        return Layout(named, Ending.FAILED, headings)
    if not parts and (ends := [at + 1 for at, _ in log.find(_FAILED)]):
        parts = [range(*each) for each in pairwise([0, *ends, len(log)]) if each[0] < each[1]]
    name = failed[0].name if failed else ""
    if parts:
        kept = parts[:_MAX_PARTS] + parts[_MAX_PARTS:][-1:]
        return Layout(dict.fromkeys(kept, name), Ending.FAILED, headings)
    return Layout({range(len(log)): name}, Ending.FAILED if failed else _ending(log), headings)


def _named_parts(
    log: Log, failed: Sequence[FailedStep], starts: list[int], with_errors: list[range]
) -> dict[range, str]:
    parts: dict[range, str] = {}
    after = 0
    for step in failed:
        if lines := _during(log, step, starts, after):
            parts[_to_last_error(log, lines) or lines], after = step.name, lines.stop
    # Several commands of a composite action can fail within its last second.
    for part in with_errors:
        if parts and part.start >= after and log.times[part[-1]] <= log.times[after - 1]:
            parts[part] = failed[-1].name
    return parts


def _ending(log: Log) -> Ending:
    if any(log.find(_PASSED, len(log) - 50)):
        return Ending.PASSED
    if any(log.find(_CLEANED_UP, len(log) - 50)):
        return Ending.NO_ERROR
    for line in reversed(log.lines[-50:]):
        if RUN_PASSED.match(line):
            break
        if is_summary(line):
            return Ending.FAILED
    return Ending.UNKNOWN


def _take_heading(log: Log, at: int) -> Heading | None:
    """None for a group that a script opened, whose title happens to begin with `Run`."""
    title = log[at].removeprefix("##[group]")
    if not log[at].startswith("##[group]"):
        return Heading(title)
    end = log.until(_COMMAND, at + 1, 2000)
    if end > at + 1 and not any(log.find(_SETTINGS, at, end)):
        return None
    shell = next((index for index, _ in log.find(_SHELL, at, end)), at)
    secrets = tuple(found["name"] for _, found in log.find(_BLANK_SECRET, shell, end))
    script = "\n".join(log.lines[at + 1 : shell])
    settings = "\n".join(log.lines[shell:end])
    heading = Heading(
        title,
        script,
        secrets,
        any(log.find(_GIVEN_SECRET, at, end)),
        log[shell].removeprefix("shell: ") if shell > at else "",
        tuple(_VARIABLE.findall(settings.partition("\nenv:\n")[2])),
    )
    if log[end] == "##[endgroup]":
        log.lines[at + 1 : end] = [""] * (end - at - 1)
    return heading


def _to_last_error(log: Log, lines: range) -> range | None:
    errors = [at for at, _ in log.find(_ERROR, lines.start, lines.stop)]
    # An action's message may run on, and an annotation need not be the step's last word.
    if errors and not _EXIT.match(log[errors[-1]]):
        return range(lines.start, min(errors[-1] + 8, lines.stop))
    return range(lines.start, errors[-1] + 1) if errors else None


def _during(log: Log, step: FailedStep, starts: list[int], after: int) -> range:
    """The API's times are whole seconds, so a neighbouring step may share the first or the last."""
    first, last = (
        each.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")
        for each in (step.started_at, step.completed_at)
    )
    inside = [
        index for index, time in enumerate(log.times) if first <= time <= last and index >= after
    ]
    if not inside:
        return range(0)
    start, stop = inside[0], inside[-1] + 1
    stop = next((at + 1 for at, _ in log.find(_EXIT, start, stop) if log.times[at] == last), stop)
    headings = [at for at in starts if start <= at < stop and log.times[at] == first]
    named = [at for at in headings if log[at].endswith(step.name)]
    return range((named or headings or [start])[0], stop)
