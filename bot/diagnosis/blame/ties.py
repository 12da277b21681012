"""The ways in which a failure can point to an edit. Each yields its best lines first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.diagnosis.blame.changes import Changes, Edit
from bot.diagnosis.blame.source import Definition, SourceFile, defined_by, is_code
from bot.diagnosis.blame.symbols import is_source, reached_from
from bot.diagnosis.finding import Blame
from bot.logs.failure import Failure, Frame

_WIDTH = 1000
_MISSING = re.compile(
    r"(?:cannot import name|has no attribute|unexpected keyword argument|NameError: name"
    r"|undefined (?:reference to|symbol:)|undeclared identifier|no member named|error: identifier"
    r"|cannot find (?:function|value|type)) \W?(?:\w+::)*(\w+)"
    r"|(\w+)\W was not declared|(\w+)\(\) (?:missing \d+ required|takes \d+ positional)"
)
_DTYPE = re.compile(r"(?i)\b(?:b?float|complex|u?int)\d+\w*")
_DEVICE_SUFFIX = re.compile(r"_(?:cpu|cuda|xpu|mps|hpu|xla|meta)(?:_.*)?$")
_REQUIREMENTS = re.compile(
    r"(?:requirements|constraints)[^/]*\.txt$|requirements/|(?:^|/)(?:pyproject\.toml|setup\.py"
    r"|setup\.cfg|Cargo\.toml|package\.json|environment\.ya?ml)$"
)
_REQUIREMENT = re.compile(r"""\s*["']?([A-Za-z][\w.-]*)["']?(?:\[[\w,]*\])?\s*(?:[<>=~!]=?|: ")""")


@dataclass(frozen=True)
class _Place:
    """A frame that lies in the repository."""

    source: SourceFile
    line: int
    function: Definition | None


def named_line(failure: Failure, changes: Changes) -> Iterator[Blame]:
    """A compiler or a linter objects to the very line, even if only its layout changed."""
    for place in _places(failure, changes):
        for edit in changes.edits_in(place.source.path):
            if edit.added and place.line in edit.lines:
                yield Blame(edit.path, place.line, "the error is reported at this changed line")


def line_in_traceback(failure: Failure, changes: Changes) -> Iterator[Blame]:
    for place in _places(failure, changes):
        last = place.source.end_of_statement(place.line)
        for edit in changes.edits_in(place.source.path):
            line = max(edit.line, place.line)
            if edit.added and line <= min(edit.lines[-1], last) and not edit.is_cosmetic:
                yield Blame(edit.path, line, "the failure passes through this changed line")


def missing_name(failure: Failure, changes: Changes) -> Iterator[Blame]:
    """The error is about a name whose definition the diff removes or gives other parameters."""
    found = _MISSING.search(failure.headline[:_WIDTH])
    if not found:
        return
    name = next(filter(None, found.groups()))
    about = set(re.findall(r"\w+", failure.headline[:_WIDTH]))
    suspects = [
        edit
        for path in filter(is_source, changes.paths)
        for edit in changes.edits_in(path)
        if _withdraws(edit, name, about, changes.source(path))
    ]
    if len({edit.path for edit in suspects}) == 1:
        reason = f"the error is about `{name}`, which is removed or declared differently here"
        yield Blame(suspects[0].path, suspects[0].line, reason)


def function_in_traceback(failure: Failure, changes: Changes) -> Iterator[Blame]:
    """An edit after the failing line did not run, so only those before it count."""
    for place in _places(failure, changes):
        if place.function and not place.function.is_class:
            reason = f"this changes `{place.function.name}`, which the failure passes through"
            for edit in reversed(changes.edits_of(place.function)):
                if edit.line <= place.line:
                    yield Blame(edit.path, edit.line, reason)


def failing_test(failure: Failure, changes: Changes) -> Iterator[Blame]:
    """For a report with no frame in the test, such as a crash's or TornadoVM's."""
    test = _test_definition(failure, changes)
    if test and not any(place.function == test for place in _places(failure, changes)):
        for edit in changes.edits_of(test):
            yield Blame(edit.path, edit.line, f"this changes the failing test `{test.name}`")


def symbol_in_use(failure: Failure, changes: Changes) -> Iterator[Blame]:
    """The failing code uses something changed. If it uses several, none is singled out."""
    walks = [reached_from(user, code, changes) for user, code in _code_that_ran(failure, changes)]
    entered = {place.function for place in _places(failure, changes)}  # their frames say more
    for step in zip(*walks, strict=True):
        used = (each for walk in step for each in walk if each not in entered)
        changed = {each: edits for each in used if (edits := changes.edits_of(each))}
        if len(changed) == 1:
            ((definition, edits),) = changed.items()
            reason = f"this changes `{definition.name}`, which the failing code uses"
            yield Blame(edits[0].path, edits[0].line, reason)
        if changed:
            return


def new_dtype(failure: Failure, changes: Changes) -> Iterator[Blame]:
    """A constant in a file of the traceback now holds the type that the error rejects."""
    for dtype in _DTYPE.findall(failure.headline[:_WIDTH]):
        word = re.compile(rf"(?i)^\w+.*=.*\b{dtype}\b")
        for place in _places(failure, changes):
            for edit in changes.edits_in(place.source.path):
                line = edit.line_with(word)
                if line and edit.removed and not any(map(word.search, edit.removed)):
                    yield Blame(
                        edit.path, line, f"this introduces `{dtype}`, which the error names"
                    )


def requirement(failure: Failure, changes: Changes) -> Iterator[Blame]:
    named = set(re.findall(r"[\w-]+", "\n".join(failure.evidence).lower().replace("_", "-")))
    for path in filter(_REQUIREMENTS.search, changes.paths):
        for edit in changes.edits_in(path):
            for line, text in enumerate(edit.added, start=edit.line):
                package = _REQUIREMENT.match(text) if text not in edit.removed else None
                if package and package[1].lower().replace("_", "-") in named - {"version", "name"}:
                    yield Blame(path, line, f"this changes the requirement for `{package[1]}`")


def _places(failure: Failure, changes: Changes) -> list[_Place]:
    """Innermost first."""
    places = (_place(frame, changes) for frame in reversed(failure.frames))
    return [place for place in places if place]


def _place(frame: Frame, changes: Changes) -> _Place | None:
    path = changes.path_of(_with_package(frame))
    if path is None:
        return None
    source = changes.source(path)
    around = source.around(frame.line)
    named = re.search(r"(\w+)(?:\(.*)?$", (frame.function or "")[:_WIDTH])
    if not named or not around or not path.endswith(".py"):
        return _Place(source, frame.line, around[0] if around else None)
    # Another name at this line means another file, or that CI ran a merge with other numbering.
    function = next((each for each in around if each.name == named[1]), None)
    return _Place(source, frame.line, function) if function or around[0].is_class else None


def _with_package(frame: Frame) -> str:
    """The JVM prints a bare file name, and the folders in the name of the method."""
    if "/" in frame.file or not frame.file.endswith((".java", ".kt", ".scala")):
        return frame.file
    package = (frame.function or "").rpartition("/")[2].split(".")[:-2]
    return "/".join([*package, frame.file])


def _withdraws(edit: Edit, name: str, about: set[str], source: SourceFile) -> bool:
    if edit.is_cosmetic:
        return False
    if any(defined_by(line) == name for line in edit.removed):
        module = re.split(r"[/.]", edit.path.replace("/__init__", ""))[-2]
        owners = {module, *(each.name for each in source.around(edit.line))}
        return not edit.path.endswith(".py") or bool(owners & about)
    word = re.compile(rf"^\s*(?:def .*\b|self\.)?{name}\s*[:=,)]")
    is_dropped = any(map(word.search, edit.removed)) and not edit.line_with(word)
    return is_dropped and any(each.name in about for each in source.around(edit.line))


def _test_definition(failure: Failure, changes: Changes) -> Definition | None:
    """Runners name a test `file::Class::test[case]`, `test (module.Class)` or `Class#test`."""
    test = re.sub(r"\[.*", "", (failure.test or "")[:_WIDTH])
    words = re.findall(r"\w+", test)
    named_file = re.match(r"(.+\.\w+)::", test)
    if named_file:
        paths = [path] if (path := changes.path_of(named_file[1])) else []
    else:
        paths = list(filter(is_source, changes.paths))
    leaf = words[:1] if " (" in test else [word for word in words if not word.isdigit()][-1:]
    found = [
        definition
        for source in map(changes.source, paths)
        for name in {*leaf, *(_DEVICE_SUFFIX.sub("", word) for word in leaf)}
        for definition in source.named(name)
        if _belongs(definition, source, set(words), in_named_file=bool(named_file))
    ]
    return found[0] if len(found) == 1 else None


def _belongs(test: Definition, source: SourceFile, words: set[str], *, in_named_file: bool) -> bool:
    """Many classes and files have a test of the same name."""
    classes = [each.name for each in source.around(test.first) if each.is_class]
    if classes:  # PyTorch adds the device to the name of the class
        return any(re.sub(r"(CPU|CUDA|XPU|MPS)$", "", word) == classes[0] for word in words)
    heading = re.findall(r"\w+", f"{source.path} {source.lines.get(test.first, '')}")
    return in_named_file or bool(words.intersection(heading) - {test.name, "test", "tests"})


def _code_that_ran(failure: Failure, changes: Changes) -> Iterator[tuple[SourceFile, str]]:
    """The test, up to the line that failed, and the failing statement of every other frame."""
    test = _test_definition(failure, changes)
    places = _places(failure, changes)
    for place in places:
        function = place.function
        is_test = function and (function == test or function.name.startswith("test"))
        first = function.first if function and is_test else place.line
        yield place.source, place.source.code(first, place.source.end_of_statement(place.line))
    if test and not any(place.function == test for place in places):
        source = changes.source(test.path)
        yield source, source.code(test.first, test.last)
    if not test:  # its file is unread, but the log may quote it
        quoted = [line[:_WIDTH] for line in failure.context if line.startswith(("    ", ">"))]
        yield SourceFile("unread.py", {}), "\n".join(filter(is_code, quoted))
