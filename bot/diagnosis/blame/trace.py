"""Where in the repository a failure happened: its frames, its test, and the code that had run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.diagnosis.blame.changes import WORD, Changes
from bot.diagnosis.blame.source import Definition, SourceFile, is_code, is_source, is_test_file
from bot.diagnosis.blame.symbols import Symbols, Uses
from bot.logs.failure import Failure, Frame

_WIDTH = 1000
_DEVICE_SUFFIX = re.compile(r"_(?:cpu|cuda|xpu|mps|hpu|xla|meta)(?:_.*)?$")
_CLASS_DEVICE = re.compile(r"(?:CPU|CUDA|XPU|MPS)$")
_EXAMPLE = re.compile(r"\s*(?:>>>|\.\.\.) (.*)")
_SET_UPS = ("setUp", "setUpClass", "setup_method", "setup_class")


@dataclass(frozen=True)
class Place:
    """A frame that lies in the repository."""

    source: SourceFile
    line: int
    function: Definition | None

    @property
    def statement(self) -> str:
        return self.source.code(self.line, self.source.end_of_statement(self.line))


@dataclass(frozen=True)
class Trace:
    """One failure, laid over the source at head."""

    failure: Failure
    changes: Changes
    symbols: Symbols

    @property
    def headline(self) -> str:
        return self.failure.headline[:_WIDTH]

    @property
    def test_id(self) -> str:
        return (self.failure.test or "")[:_WIDTH]

    @property
    def test_name(self) -> str:
        """The test's id, less its parameters."""
        return self.test_id.partition("[")[0]

    @cached_property
    def places(self) -> list[Place]:
        """The frames in the repository, innermost first."""
        places = map(self._place, dict.fromkeys(reversed(self.failure.frames)))
        return [place for place in places if place]

    @cached_property
    def entered(self) -> set[Definition]:
        """The functions that had not returned. A doctest only lies in its function."""
        running = (each for each in self.places if each.line not in each.source.docstring_lines)
        return {each.function for each in running if each.function and not each.function.is_class}

    @cached_property
    def test(self) -> Definition | None:
        """Runners name a test `file::Class::test[case]`, `test (module.Class)` or `Class#test`."""
        words = WORD.findall(self.test_name)
        leaf = words[:1] if " (" in self.test_name else [w for w in words if not w.isdigit()][-1:]
        named_file = re.match(r"(.+\.(?:py|rs|[jt]s))::", self.test_name)
        paths = [self.changes.path_of(named_file[1])] if named_file else self._test_files()
        found = [
            definition
            for source in map(self.changes.source, dict.fromkeys(filter(None, paths)))
            for name in {*leaf, *(_DEVICE_SUFFIX.sub("", word) for word in leaf)}
            for definition in source.named(name)
            if _belongs(definition, source, set(words), in_named_file=bool(named_file))
        ]
        return found[0] if len(found) == 1 else None

    def uses(self) -> Iterator[tuple[Uses, bool]]:
        """What the code that ran refers to, and whether that was the test or a failing line."""
        for place in self.places:
            yield from self._uses_at(place)
        test = self.test
        if test and not any(place.function == test for place in self.places):
            source = self.changes.source(test.path)
            yield from self._uses_of_test(source, test, test.last)
            yield self.symbols.used_in(_examples(source, test.first, test.last), source, None), True
        if not test and not any(is_test_file(place.source.path) for place in self.places):
            lines = (each for each in self.failure.context if each.startswith(("    ", ">")))
            quoted = "\n".join(line[:_WIDTH] for line in lines if is_code(line))
            if not self.changes.is_readable or not self.places:  # the log may quote the test
                yield self.symbols.used_in(quoted, SourceFile("unread.py", {}), None), True

    def _uses_at(self, place: Place) -> Iterator[tuple[Uses, bool]]:
        source, function = place.source, place.function
        last = source.end_of_statement(place.line)
        if place.line in source.docstring_lines:
            code = _examples(source, function.first if function else 1, last)
            yield self.symbols.used_in(code, source, None), True
        elif function and (function == self.test or function.name.startswith("test")):
            yield from self._uses_of_test(source, function, last)
        else:
            yield self.symbols.used_in(place.statement, source, function), True
            if function and not function.is_class:
                code = source.code(function.first, place.line)
                yield self.symbols.used_in(code, source, function), False

    def _uses_of_test(
        self, source: SourceFile, test: Definition, last: int
    ) -> Iterator[tuple[Uses, bool]]:
        """A test's lines up to `last`, and what the runner calls first: set-ups and fixtures."""
        yield self.symbols.used_in(source.code(test.first, last), source, test), True
        # The class that the id names may only inherit the test.
        words = (_CLASS_DEVICE.sub("", word) for word in WORD.findall(self.test_name))
        named = [each for word in words for each in source.named(word)]
        classes = [each for each in (*named, source.parent(test)) if each and each.is_class]
        calls = [(cls, name) for cls in classes for name in _SET_UPS]
        yield Uses([*classes, *self._fixtures(source, test)], [*calls]), True

    def _fixtures(self, source: SourceFile, test: Definition) -> Iterator[Definition]:
        if not source.path.endswith(".py"):
            return
        heading = source.code(test.heading, source.end_of_signature(test))
        folders = source.path.split("/")[:-1]
        conftests = ["/".join([*folders[:n], "conftest.py"]) for n in range(len(folders), -1, -1)]
        for name in re.findall(r"[(,]\s*(?!self\b)(\w+)", heading):
            for file in map(self.changes.source, (source.path, *conftests)):
                if found := [e for e in file.named(name) if "fixture" in file.decorators(e)]:
                    yield found[0]
                    break

    def _test_files(self) -> Iterator[str]:
        """Where a test may be, whose id names no file."""
        yield from (place.source.path for place in self.places)
        for dotted in re.findall(r"\w+(?:\.\w+)+", self.test_name)[:1]:
            parts = tuple(dotted.split("."))
            modules = (self.symbols.modules.find("", parts[:n]) for n in range(len(parts), 0, -1))
            yield from (module.path for module in modules if module)
        if self.test_name:
            sources = filter(is_source, self.changes.paths)
            yield from (path for path in sources if is_test_file(path) or path.endswith(".rs"))

    def _place(self, frame: Frame) -> Place | None:
        path = self.changes.path_of(_with_package(frame))
        if path is None:
            return None
        source = self.changes.source(path)
        around = source.around(frame.line)
        named = re.search(r"(\w+)(?:\(.*)?$", (frame.function or "")[:_WIDTH])
        if not named or not around or not path.endswith(".py"):
            return Place(source, frame.line, around[0] if around else None)
        # Another name at this line means another file, or that CI ran a merge with other numbering.
        function = next((each for each in around if each.name == named[1]), None)
        return Place(source, frame.line, function) if function or around[0].is_class else None


def _with_package(frame: Frame) -> str:
    """The JVM prints a bare file name, and the folders in the name of the method."""
    if "/" in frame.file or not frame.file.endswith((".java", ".kt", ".scala")):
        return frame.file
    package = (frame.function or "").rpartition("/")[2].split(".")[:-2]
    return "/".join([*package, frame.file])


def _belongs(test: Definition, source: SourceFile, words: set[str], *, in_named_file: bool) -> bool:
    """Many classes and files have a test of the same name."""
    if (owner := source.parent(test)) and owner.is_class:  # PyTorch adds the device to its name
        return any(owner.name in (word, _CLASS_DEVICE.sub("", word)) for word in words)
    heading = WORD.findall(f"{source.path} {source.lines.get(test.first, '')}")
    return in_named_file or bool(words.intersection(heading) - {test.name, "test", "tests"})


def _examples(source: SourceFile, first: int, last: int) -> str:
    """The code of the doctests in those lines."""
    lines = (source.lines[n] for n in range(first, last + 1) if n in source.docstring_lines)
    return "\n".join(found[1] for found in map(_EXAMPLE.match, lines) if found)
