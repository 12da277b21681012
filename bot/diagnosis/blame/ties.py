"""The ways in which a failure can point to an edit. Each yields its best lines first."""

import re
from collections.abc import Iterator

from bot.diagnosis.blame.changes import WORD, Edit
from bot.diagnosis.blame.registrations import removed_registration
from bot.diagnosis.blame.source import SourceFile, defined_by
from bot.diagnosis.blame.trace import Place, Trace
from bot.diagnosis.finding import Blame

_MISSING = re.compile(
    r"(?:cannot import name|has no attribute|unexpected keyword argument|NameError: name"
    r"|undefined (?:reference to|symbol:)|undeclared identifier|no member named|error: identifier"
    r"|cannot find (?:function|value|type)) \W?(?:\w+::)*(\w+)"
    r"|(\w+)\W was not declared|(\w+)\(\) (?:missing \d+ required|takes \d+ positional)"
)
_NEAR_FRAMES = 3
_EXCEPTION = re.compile(r"(?m)^(?:E +)?(?:\w+\.)*(\w+)(?::|$)")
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
    """Far out, a changed line may only pass the call on, so a change where it was raised leads."""
    is_raiser_changed = any(_edits_that_ran(trace, place) for place in trace.places[:1])
    for place in trace.places[: _NEAR_FRAMES if is_raiser_changed else None]:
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
    for place in trace.places:
        for edit in reversed(_edits_that_ran(trace, place)):
            name = place.function and place.function.name
            yield Blame(
                edit.path, edit.line, f"this changes `{name}`, which the failure passes through"
            )


def missing_handler(trace: Trace) -> Iterator[Blame]:
    """A function that the exception passes through used to catch it."""
    raised = set(_EXCEPTION.findall("\n".join(trace.failure.evidence)))
    for place in trace.places:
        edits = trace.changes.edits_of(place.function) if place.function else []
        for edit in (each for each in edits if each.lines[-1] >= place.line):
            for name in sorted(raised & _caught(edit.removed) - _caught(edit.added)):
                yield Blame(edit.path, edit.line, f"this no longer catches `{name}`")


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


def _edits_that_ran(trace: Trace, place: Place) -> list[Edit]:
    """Those of the frame's function, up to the failing line."""
    if not (place.function and place.function in trace.entered):
        return []
    return [each for each in trace.changes.edits_of(place.function) if each.line <= place.line]


def _caught(lines: tuple[str, ...]) -> set[str]:
    handlers = (line for line in lines if line.lstrip().startswith("except"))
    return {name for line in handlers for name in WORD.findall(line)}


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
