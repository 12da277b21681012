"""JUnit XML, as pytest, Surefire, Ant, gtest, CTest, nextest and Jest write it."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import takewhile
from xml.parsers import expat

from bot.errors import BadInput
from bot.logs.details import detail_of
from bot.logs.exceptions import is_wrapper
from bot.logs.failure import Failure, Reading, Totals
from bot.logs.readers.pytest import explain
from bot.logs.readers.pytorch import environment_in
from bot.logs.sighting import Sighting, Weight
from bot.logs.streams import Readable
from bot.logs.survey import explained
from bot.logs.text import Log
from bot.masking import masked

_MAX_REPORT_BYTES = 512 * 2**20
_MAX_TAG_BYTES = 16 * 2**20
_MAX_DEPTH = 100
_MAX_FAILURES = 2000
_MAX_TEXT = 32_000  # kept from the start of an element's text, and as much again from its end
_CHUNK_BYTES = 2**20
_PROBLEMS = ("error", "failure")
_OUTPUTS = ("system-out", "system-err")
_ONLY_A_PLACE = re.compile(r"(?:\S+:\d+|unknown file)$")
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
    suite: str
    tags: set[str] = field(default_factory=set)
    message: str = ""
    report: _Text = field(default_factory=_Text)
    output: _Text = field(default_factory=_Text)

    @property
    def outcome(self) -> str:
        idle = self.attributes.get("status") in ("notrun", "disabled")  # gtest's and CTest's way
        tags = (tag for tag in (*_PROBLEMS, "skipped") if tag in self.tags)
        return next(tags, "skipped" if idle else "passed")

    @property
    def test(self) -> str:
        name, owner = self.attributes.get("name", ""), self.attributes.get("classname", "")
        name = masked(name)  # by its parameters
        if self.suite == "pytest":
            return _node_id(owner, name)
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
        self._suite = ""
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
        if tag == "testsuite":
            self._suite = attributes.get("name", "")
        elif tag == "testcase":
            self._case = _Case(attributes, self.parser.CurrentLineNumber, self._suite)
        elif tag in _PROBLEMS and not self._case:  # the suite itself failed, as it was set up
            self._case = _Case({"name": self._suite}, self.parser.CurrentLineNumber, "")
        if self._case:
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
        if not (case := self._case):
            return
        if tag in _PROBLEMS:
            case.report.add("\n")
        if tag == "testcase":
            self._outcomes[case.outcome] += 1
        if tag == "testcase" or (tag in _PROBLEMS and "testcase" not in self._path):
            self._case = None
            self._record(case)

    def _record(self, case: _Case) -> None:
        if case.outcome in _PROBLEMS and len(self._failures) < _MAX_FAILURES:
            self._failures.append(_failure(case, self._source))
        elif case.outcome == "passed" and case.tags and len(self._flaky) < _MAX_FAILURES:
            self._flaky.append(case.test)


def read_report(stream: Readable, source: str) -> Reading:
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


def _failure(case: _Case, source: str) -> Failure:
    """A case's own text is read as a log is. If that says little, so is its output."""
    text = str(case.report)
    if case.message.strip() not in text:
        text = f"{case.message}\n{text}"
    text = text.strip() or "Failed"
    log = Log.of_text(f"{text}\n{case.output}\n")
    own = range(bisect(log.numbers, text.count("\n") + 1))
    first = next((at for at in own if log[at] and not _ONLY_A_PLACE.match(log[at])), 0)
    sighting = Sighting(first, own, Weight.TEST, "junit", case.test)
    if exception := explain(log, own):
        sighting = replace(sighting, at=exception[0], evidence=exception[1])
    elif len(own) > 1:
        sighting = explained(log, replace(sighting, output=own), least=Weight.ERROR)
    if len(log[sighting.at].split()) < 2 or is_wrapper(log[sighting.at]):
        sighting = explained(log, replace(sighting, output=range(own.stop, len(log))))
    failure = sighting.failure(log, source)
    environment, detail = environment_in(failure.context), detail_of(log, sighting)
    return replace(failure, line=case.line, environment=environment, detail=detail)


def _node_id(owner: str, name: str) -> str:
    """Undoes pytest's dots: `tests.test_nn.TestLinear` was tests/test_nn.py::TestLinear."""
    parts = (owner or name).split(".")
    classes = list(takewhile(lambda part: part[:1].isupper(), reversed(parts[1:])))[::-1]
    file = "/".join(parts[: len(parts) - len(classes)]) + ".py"
    return "::".join([file, *classes, name]) if owner else file


def _refuse_declaration(*_: object) -> None:
    raise BadInput("the report declares entities or attributes, as an XML bomb does")
