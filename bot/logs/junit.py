"""JUnit XML, as pytest, Surefire, Ant, gtest, CTest, nextest and Jest write it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import BinaryIO
from xml.parsers import expat

from bot.errors import BadInput
from bot.logs.failure import Failure, Reading, Totals
from bot.logs.read import read_test_output

_MAX_REPORT_BYTES = 512 * 2**20
_MAX_TAG_BYTES = 16 * 2**20
_MAX_DEPTH = 100
_MAX_FAILURES = 2000
_MAX_TEXT = 32_000  # kept from the start of an element's text, and as much again from its end
_CHUNK_BYTES = 2**20
_PROBLEMS = ("error", "failure")
_OUTPUTS = ("system-out", "system-err")
_RETRIES = ("flakyFailure", "flakyError")


@dataclass
class _Text:
    start: str = ""
    end: str = ""

    def add(self, more: str) -> None:
        if len(self.start) < _MAX_TEXT:
            self.start += more
        else:
            self.end = (self.end + more)[-_MAX_TEXT:]

    def __str__(self) -> str:
        return self.start + self.end


@dataclass
class _Case:
    attributes: dict[str, str]
    line: int
    tags: set[str] = field(default_factory=set)
    message: str = ""
    report: _Text = field(default_factory=_Text)
    output: _Text = field(default_factory=_Text)

    @property
    def outcome(self) -> str:
        return next((tag for tag in (*_PROBLEMS, "skipped") if tag in self.tags), "passed")

    @property
    def test(self) -> str:
        name, owner = self.attributes.get("name", ""), self.attributes.get("classname", "")
        return name if not owner or name.startswith(owner) else f"{owner}.{name}"


class _Report:
    """Receives expat's events, and holds one test case at a time."""

    def __init__(self, source: str) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.AttlistDeclHandler = _refuse_declaration
        self._source = source
        self._path: list[str] = []
        self._case: _Case | None = None
        self._outcomes: Counter[str] = Counter()
        self._failures: list[Failure] = []
        self._flaky: list[str] = []

    def reading(self) -> Reading:
        count = self._outcomes
        totals = Totals(count.total(), count["failure"], count["error"], count["skipped"])
        notes = []
        if len(self._failures) == _MAX_FAILURES:
            notes.append(f"{self._source}: only the first {_MAX_FAILURES:,} failures were read")
        return Reading(tuple(self._failures), tuple(self._flaky), totals, tuple(notes))

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._path and tag not in ("testsuites", "testsuite"):
            raise BadInput(f"it is XML, but not a JUnit report: its root is <{tag[:40]}>")
        if len(self._path) == _MAX_DEPTH:
            raise BadInput(f"the report nests elements more than {_MAX_DEPTH} deep")
        self._path.append(tag)
        if tag == "testcase":
            self._case = _Case(attributes, self.parser.CurrentLineNumber)
        elif self._case:
            if tag in _PROBLEMS and self._case.outcome not in _PROBLEMS:
                self._case.line = self.parser.CurrentLineNumber
                self._case.message = attributes.get("message", "")[:_MAX_TEXT]
            if tag in (*_PROBLEMS, *_RETRIES, "skipped"):
                self._case.tags.add(tag)

    def _text(self, text: str) -> None:
        if self._case and self._path[-1] in _PROBLEMS:
            self._case.report.add(text)
        elif self._case and self._path[-1] in _OUTPUTS:
            self._case.output.add(text)

    def _close(self, tag: str) -> None:
        self._path.pop()
        if self._case and tag in _PROBLEMS:
            self._case.report.add("\n")
        elif self._case and tag == "testcase":
            case, self._case = self._case, None
            self._outcomes[case.outcome] += 1
            if case.outcome in _PROBLEMS and len(self._failures) < _MAX_FAILURES:
                self._failures.append(self._failure(case))
            elif case.outcome == "passed" and case.tags and len(self._flaky) < _MAX_FAILURES:
                self._flaky.append(case.test)

    def _failure(self, case: _Case) -> Failure:
        failure = read_test_output(str(case.report), case.message, str(case.output))
        return replace(failure, line=case.line, test=case.test, source=self._source)


def read_report(stream: BinaryIO, source: str) -> Reading:
    report = _Report(source)
    fed = 0
    try:
        while chunk := stream.read(_CHUNK_BYTES):
            report.parser.Parse(chunk if fed else chunk.lstrip())
            fed += len(chunk)
            if fed > _MAX_REPORT_BYTES:
                raise BadInput(f"the report is over the limit of {_MAX_REPORT_BYTES // 2**20} MiB")
            if fed - report.parser.CurrentByteIndex > _MAX_TAG_BYTES:
                raise BadInput(f"the report has a tag of over {_MAX_TAG_BYTES // 2**20} MiB")
        report.parser.Parse(b"", True)
    except (expat.ExpatError, ValueError, LookupError) as error:  # the last two: unknown encodings
        raise BadInput(
            f"the report is not well-formed XML ({error}); was the run cut short as it wrote it?"
        ) from None
    return report.reading()


def _refuse_declaration(*_: object) -> None:
    raise BadInput("the report declares entities or attributes, as an XML bomb does")
