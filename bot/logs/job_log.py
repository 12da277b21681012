"""Reads a CI job's log in full: every failure of every failed step, and what each step ran.

A person wants the one decisive line, which `read_log` finds. A verdict needs all the rest too.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from bot.logs.account import Account, Checkout, EchoedScript, StepLog
from bot.logs.cues import weigh
from bot.logs.details import detail_of
from bot.logs.failure import Failure, Reading
from bot.logs.installs import packages_in
from bot.logs.outline import Outline
from bot.logs.python_runs import pytest_runs
from bot.logs.read import Hints, Suspects, block_filter, suspects_in
from bot.logs.scan import Block, Scan, scan
from bot.logs.scripts import parse
from bot.logs.selection import LISTS
from bot.logs.sighting import Sighting, Weight
from bot.logs.step_logs import step_log
from bot.logs.steps import Heading, Layout, lay_out
from bot.logs.streams import Readable
from bot.logs.survey import survey
from bot.logs.text import Log
from bot.masking import MASK

_MOST_COMPLAINTS = 200  # of one step, besides its failures
_MOST_CHECKOUTS = 20
_MOST_HEADINGS = 30
_CHECKOUT = re.compile(
    r"HEAD is now at (?P<commit>[0-9a-f]{7,40})"
    r"(?: Merge (?P<head>[0-9a-f]{40}) into (?P<base>[0-9a-f]{40}))?"
)
_PRINTED_SECRET = re.compile(r"(?!g?make|.*AUTHORIZATION).*[\s'\"=/:]\*\*\*(?:$|[\s'\",)])")
_SECRET_SOURCE = re.compile(r"Secret source: (?P<source>\w+)")


def read_failed_job(stream: Readable, source: str, hints: Hints) -> Reading:
    scanned, outline = _scan(stream, hints)
    suspects = suspects_in(scanned, hints)
    log = suspects.survey.log
    account = _account(log, outline or log, suspects.layout)
    failed_steps = [step for step in account.steps if step.failed]
    steps = dict(zip(suspects.layout.parts, failed_steps, strict=True))
    others = [each for part, step in steps.items() for each in _others(suspects, part, step)]
    leads = {ranked[0].at for ranked in suspects.ranked.values() if ranked}

    def failures(sightings: Sequence[Sighting]) -> tuple[Failure, ...]:
        distinct: dict[object, Failure] = {}
        for each in sightings:
            # Tests that failed in a step which hid its exit status belong to the one that tells.
            part = next((part for part in steps if each.at < part.stop), list(steps)[-1])
            detail = detail_of(log, each, part if each.at in leads else None)
            failure = replace(each.failure(log, source), detail=detail, step=steps[part].name)
            # A summary repeats a failure, but a second run of the test is a second failure.
            run = sum(run.lines[1] < failure.line for run in steps[part].runs) if each.test else 0
            distinct.setdefault((part, run, failure.test, failure.headline, detail), failure)
        return tuple(distinct.values())

    return replace(
        suspects.reading(failures(suspects.chosen), source),
        other_errors=failures(others),
        account=account,
    )


def read_passed_job(stream: Readable) -> Reading:
    """Its `other_errors` are all that could be taken for a failure, though none was one."""
    scanned, outline = _scan(stream, Hints())
    log = Log.of_blocks(scanned.blocks)
    layout = replace(lay_out(log, None), parts={})
    found = survey(log)
    flaky = {each.test for each in found.recoveries}  # next time, it may fail every attempt
    suspects = (*found.sightings, *found.unclaimed(range(len(log)), limit=len(log)))
    noise = tuple(each.in_brief(log) for each in suspects if each.test not in flaky)
    account = replace(_account(log, outline or log, layout), retried=tuple(sorted(flaky)))
    return Reading(other_errors=noise, account=account)


def _scan(stream: Readable, hints: Hints) -> tuple[Scan, Log | None]:
    outline, is_wanted = Outline(), block_filter(hints)

    def look_at(block: Block) -> bool:
        outline.add(block)
        return bool(is_wanted and is_wanted(block))

    scanned = scan(stream, look_at)
    return scanned, None if scanned.whole else outline.log()


def _account(log: Log, outline: Log, layout: Layout) -> Account:
    def read(lines: range, heading: Heading, failed_as: str | None = None) -> StepLog:
        first, last = log.numbers[lines[0]], log.numbers[lines[-1]]
        within = range(bisect_left(outline.numbers, first), bisect_right(outline.numbers, last))
        return step_log(outline, within, heading, failed_as)

    steps = {}
    namesakes = Counter[str]()
    for part, name in layout.parts.items():
        start, heading = _heading_of(log, part, layout)
        namesakes[name] += 1
        name += f" ({namesakes[name]})" if namesakes[name] > 1 else ""
        step = read(range(start, part.stop), heading, name)
        steps[range(start, part.stop)] = replace(step, echoed=_echoed(log, outline, part, layout))
    edges = {edge for lines in steps for edge in (lines.start, lines.stop)}
    spans = [range(*ends) for ends in pairwise(sorted({0, *layout.headings, *edges, len(log)}))]
    passed = [lines for lines in spans if not any(lines.start in failed for failed in steps)]
    steps |= {lines: read(lines, layout.headings.get(lines.start, Heading())) for lines in passed}
    secrets = next((found["source"] for _, found in outline.find(_SECRET_SOURCE)), None)
    return Account(
        steps=tuple(step for step in steps.values() if _says_anything(step)),
        checkouts=tuple(_checkout(found) for _, found in outline.find(_CHECKOUT))[:_MOST_CHECKOUTS],
        had_secrets=None if secrets is None else secrets == "Actions",
        packages=packages_in(outline),
        masks_secrets=outline is not log
        or any(each.has_secret for each in layout.headings.values())
        or any(_PRINTED_SECRET.match(line) for line in log.lines if MASK in line),
    )


def _echoed(log: Log, outline: Log, part: range, layout: Layout) -> tuple[EchoedScript, ...]:
    """Earlier steps may share the part's first second. What a session of tests prints is theirs."""
    sessions = [range(*run.lines) for run in pytest_runs(outline, range(len(outline)))]
    headings = (
        heading
        for at, heading in layout.headings.items()
        if at < part.stop and log.times[at] >= log.times[part.start]
        if not any(log.numbers[at] in session for session in sessions)
    )
    found = (EchoedScript(e.title, e.script, e.shell, dict(e.variables)) for e in headings)
    return tuple(islice(found, _MOST_HEADINGS))


def _says_anything(step: StepLog) -> bool:
    shown = step.failed or step.runs or step.commands or step.inputs or step.left_early
    return bool(shown) or any(each.is_known for each in parse(step.script).commands)


def _heading_of(log: Log, part: range, layout: Layout) -> tuple[int, Heading]:
    """Steps that share a second with the failed one come first. A composite action's follow."""
    starts = [at for at in layout.headings if at in part]
    if not starts:
        return part.start, Heading()
    if log.times[starts[0]] == log.times[starts[-1]]:
        return starts[-1], layout.headings[starts[-1]]
    action, last = layout.headings[starts[0]], layout.headings[starts[-1]]
    return part.start, replace(last, title=action.title, script=action.title.removeprefix("Run "))


def _checkout(found: re.Match[str]) -> Checkout:
    return Checkout(found["commit"], (found["head"], found["base"]) if found["head"] else None)


def _others(suspects: Suspects, part: range, step: StepLog) -> Iterator[Sighting]:
    """What was not chosen, but may have failed the step as well."""
    log, ranked = suspects.survey.log, suspects.ranked[part]
    chosen = {each.at for each in suspects.chosen}
    rest = [each for each in ranked if each.at not in chosen]
    yield from (each for each in rest if each.reader in (*LISTS, "hook") or each is ranked[0])
    tests_end = max((run.lines[1] for run in step.runs), default=0)
    script = parse(step.script)
    # A check of the project's own, which goes on after a failure, may complain in any words.
    is_free = script.handles_errors and any(not each.tool for each in script.commands)
    after_tests = Weight.LAST_WORDS if is_free and step.runs else Weight.HINT
    if is_free and all(each.tool for each in script.checks):
        # An assertion prints what is amiss, so the step's exit status adds nothing.
        rest = [each for each in rest if each.at < part[-1]]
    complaints = []
    for each in rest:
        line = log.numbers[each.at]
        weight = (
            max(weigh(log[each.at]), Weight.LAST_WORDS)
            if each.reader == "general"
            else Weight.ERROR
        )
        # The step outlived what came before its tests, so there only a marked error counts.
        least = after_tests if line > tests_end else Weight.ERROR
        in_a_run = any(run.lines[0] <= line <= run.lines[1] for run in step.runs)
        if weight >= least and not in_a_run and each.reader not in (*LISTS, "hook"):
            complaints.append(each)
    yield from complaints[:_MOST_COMPLAINTS]
