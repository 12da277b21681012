"""The ways in which a failure can point to an edit. Each yields its best lines first."""

import re
from collections.abc import Iterator

from bot.diagnosis.blame.changes import WORD, Edit
from bot.diagnosis.blame.registrations import removed_registration
from bot.diagnosis.blame.source import SourceFile, defined_by
from bot.diagnosis.blame.trace import Trace
from bot.diagnosis.finding import Blame

_MISSING = re.compile(
    r"(?:cannot import name|has no attribute|unexpected keyword argument|NameError: name"
    r"|undefined (?:reference to|symbol:)|undeclared identifier|no member named|error: identifier"
    r"|cannot find (?:function|value|type)) \W?(?:\w+::)*(\w+)"
    r"|(\w+)\W was not declared|(\w+)\(\) (?:missing \d+ required|takes \d+ positional)"
)
_DTYPE = re.compile(r"(?i)\b(?:b?float|complex|u?int)\d+\w*")
_REQUIREMENTS = re.compile(
    r"(?:requirements|constraints)[^/]*\.txt$|requirements/|(?:^|/)(?:pyproject\.toml|setup\.py"
    r"|setup\.cfg|Cargo\.toml|package\.json|environment\.ya?ml)$"
)
_REQUIREMENT = re.compile(r"""\s*["']?([A-Za-z][\w.-]*)["']?(?:\[[\w,]*\])?\s*(?:[<>=~!]=?|: ")""")


def named_line(trace: Trace) -> Iterator[Blame]:
    """A compiler or a linter objects to the very line, even if only its layout changed."""
    for place in trace.places:
        for edit in trace.changes.edits_in(place.source.path):
            if edit.added and place.line in edit.lines:
                yield Blame(edit.path, place.line, "the error is reported at this changed line")


def line_in_traceback(trace: Trace) -> Iterator[Blame]:
    for place in trace.places:
        last = place.source.end_of_statement(place.line)
        for edit in trace.changes.edits_in(place.source.path):
            line = max(edit.line, place.line)
            if edit.added and line <= min(edit.lines[-1], last) and not edit.is_cosmetic:
                yield Blame(edit.path, line, "the failure passes through this changed line")


def missing_name(trace: Trace) -> Iterator[Blame]:
    """The error is about a name whose definition the diff removes or gives other parameters."""
    found = _MISSING.search(trace.headline)
    if not found:
        return
    name = next(filter(None, found.groups()))
    about = set(WORD.findall(trace.headline))
    suspects = [
        edit
        for edit in trace.changes.removing(name)
        if _withdraws(edit, name, about, trace.changes.source(edit.path))
    ]
    if len({edit.path for edit in suspects}) == 1:
        reason = f"the error is about `{name}`, which is removed or declared differently here"
        yield Blame(suspects[0].path, suspects[0].line, reason)


def missing_registration(trace: Trace) -> Iterator[Blame]:
    """The error says that an operator or a key is lacking, and the diff takes its entry away."""
    if removed := removed_registration(trace.headline, trace.changes, trace.symbols.modules):
        edit, key = removed
        yield Blame(edit.path, edit.line, f"this removes the registration of `{key}`")


def function_in_traceback(trace: Trace) -> Iterator[Blame]:
    """An edit after the failing line did not run, so only those before it count."""
    for place in trace.places:
        if place.function and place.function in trace.entered:
            reason = f"this changes `{place.function.name}`, which the failure passes through"
            for edit in reversed(trace.changes.edits_of(place.function)):
                if edit.line <= place.line:
                    yield Blame(edit.path, edit.line, reason)


def failing_test(trace: Trace) -> Iterator[Blame]:
    """For a report with no frame in the test, such as a crash's or TornadoVM's."""
    test = trace.test
    if test and not any(place.function == test for place in trace.places):
        for edit in trace.changes.edits_of(test):
            yield Blame(edit.path, edit.line, f"this changes the failing test `{test.name}`")


def new_dtype(trace: Trace) -> Iterator[Blame]:
    """A constant in a file of the traceback now holds the type that the error rejects."""
    for dtype in _DTYPE.findall(trace.headline):
        word = re.compile(rf"(?i)^\w+.*=.*\b{dtype}\b")
        for place in trace.places:
            for edit in trace.changes.edits_in(place.source.path):
                line = edit.line_with(word)
                if line and edit.removed and not any(map(word.search, edit.removed)):
                    yield Blame(
                        edit.path, line, f"this introduces `{dtype}`, which the error names"
                    )


def requirement(trace: Trace) -> Iterator[Blame]:
    named = set(re.findall(r"[\w-]+", "\n".join(trace.failure.evidence).lower().replace("_", "-")))
    for path in filter(_REQUIREMENTS.search, trace.changes.paths):
        for edit in trace.changes.edits_in(path):
            for line, text in enumerate(edit.added, start=edit.line):
                package = _REQUIREMENT.match(text) if text not in edit.removed else None
                if package and package[1].lower().replace("_", "-") in named - {"version", "name"}:
                    yield Blame(path, line, f"this changes the requirement for `{package[1]}`")


def _withdraws(edit: Edit, name: str, about: set[str], source: SourceFile) -> bool:
    if edit.is_cosmetic:
        return False
    if any(defined_by(line, edit.path) == name for line in edit.removed):
        module = re.split(r"[/.]", edit.path.replace("/__init__", ""))[-2]
        owners = {module, *(each.name for each in source.around(edit.line))}
        return not edit.path.endswith(".py") or bool(owners & about)
    word = re.compile(rf"^\s*(?:def .*\b|self\.)?{name}\s*[:=,)]")
    is_dropped = any(map(word.search, edit.removed)) and not edit.line_with(word)
    return is_dropped and any(each.name in about for each in source.around(edit.line))
