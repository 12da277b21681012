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
from bot.logs.streams import Readable, pieces
from bot.logs.survey import explained
from bot.logs.text import Log
from bot.masking import masked

_MAX_REPORT_BYTES = 512 * 2**20
_MAX_TAG_BYTES = 16 * 2**20
_MAX_DEPTH = 100
_MAX_FAILURES = 2000
_MAX_TEXT = 32_000  # kept from the start of an element's text, and as much again from its end
_PROBLEMS = ("error", "failure")
_OUTPUTS = ("system-out", "system-err")
_ONLY_A_PLACE = re.compile(r"(?:\S+:\d+|unknown file)$")
_RETRIES = ("flakyFailure", "flakyError")
# Colours and other control characters, which XML forbids: raw, as references, or as pytest and
# Surefire escape them.
_CONTROLS = re.compile(
    rb"(?:\x1b|&#0*27;|&#x0*1[bB];|#x1B|&amp;?#27;)(?:\[[0-9;:?]*[A-Za-z]|\([A-Z])"
    rb"|&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?:[0-8bcefBCEF]|1[0-9a-fA-F]));"
)
# They become DEL, which XML allows, as taking them out could join `]]` to `>`.
_GAP = "\x7f"
_RAW_CONTROLS = bytes.maketrans(bytes({*range(32)} - {*b"\t\n\r"}), _GAP.encode() * 29)
_NO_IDENTITY = re.compile(r"\[\d+\]|$")  # JUnit 5 names every method's cases `[1] ...`

_CaseKey = tuple[str | None, ...]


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
    key: _CaseKey  # what the attempts at one test share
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

    def __init__(self, source: str, encoding: str | None) -> None:
        self.parser = expat.ParserCreate(encoding)
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.AttlistDeclHandler = _refuse_declaration
        self._source = source
        self._path: list[str] = []
        self._suite = ""
        self._suites: list[str] = []  # the open ones; a host or a browser tells namesakes apart
        self._case: _Case | None = None
        self._outcomes: Counter[str] = Counter()
        self._failures: dict[_CaseKey, list[Failure]] = {}
        self._held = 0
        self._overflowed = False
        self._flaky: dict[_CaseKey, str] = {}
        self._previous: _CaseKey = ()

    def reading(self) -> Reading:
        count = self._outcomes
        totals = Totals(count.total(), count["failure"], count["error"], count["skipped"])
        notes = []
        if self._overflowed:
            notes.append(f"{self._source}: only the first {_MAX_FAILURES:,} failures were read")
        failures = tuple(each for attempts in self._failures.values() for each in attempts)
        flaky = tuple(test for key, test in self._flaky.items() if key not in self._failures)
        return Reading(failures, flaky, totals, tuple(notes))

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._path and tag not in ("testsuites", "testsuite"):
            raise BadInput(f"it is XML, but not a JUnit report: its root is <{tag[:40]}>")
        if len(self._path) == _MAX_DEPTH:
            raise BadInput(f"the report nests elements more than {_MAX_DEPTH} deep")
        self._path.append(tag)
        attributes = {name: value.replace(_GAP, "") for name, value in attributes.items()}
        line = self.parser.CurrentLineNumber
        if tag == "testsuite":
            self._suite = attributes.get("name", "")
            self._suites.append(f"{self._suite}@{attributes.get('hostname')}")
        elif tag == "testcase":
            self._case = _Case(attributes, line, self._suite, self._key(attributes))
        elif tag in _PROBLEMS and not self._case:  # the suite itself failed, as it was set up
            self._case = _Case({"name": self._suite}, line, "", self._key({}))
        if self._case:
            if tag in _PROBLEMS and self._case.outcome not in _PROBLEMS:
                self._case.line = line
                self._case.message = attributes.get("message", "")[:_MAX_TEXT]
            if tag in (*_PROBLEMS, *_RETRIES, "skipped"):
                self._case.tags.add(tag)

    def _key(self, attributes: dict[str, str]) -> _CaseKey:
        if _NO_IDENTITY.match(attributes.get("name", "")):
            return (str(self.parser.CurrentByteIndex),)
        return *self._suites, *map(attributes.get, ("classname", "name", "file", "line"))

    def _text(self, text: str) -> None:
        text = text.replace(_GAP, "")
        if self._case and self._path[-1] in _PROBLEMS:
            self._case.report.add(text)
        elif self._case and self._path[-1] in _OUTPUTS:
            self._case.output.add(text)

    def _close(self, tag: str) -> None:
        self._path.pop()
        if tag == "testsuite":
            self._suites.pop()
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
        """Some tools list each attempt at a test as a case. Then the last one decides."""
        # pytest-rerunfailures leaves an attempt that failed as an empty case.
        is_rerun = case.suite == "pytest" and case.key == self._previous
        self._previous = case.key
        if case.outcome in _PROBLEMS:
            self._add_failure(case)
        elif case.outcome == "passed":
            earlier = self._failures.pop(case.key, [])
            self._held -= len(earlier)
            if (earlier or case.tags or is_rerun) and len(self._flaky) < _MAX_FAILURES:
                self._flaky[case.key] = case.test

    def _add_failure(self, case: _Case) -> None:
        if self._held == _MAX_FAILURES:
            self._overflowed = True
            return
        failure, attempts = _failure(case, self._source), self._failures.setdefault(case.key, [])
        if all((e.headline, e.detail) != (failure.headline, failure.detail) for e in attempts):
            attempts.append(failure)
            self._held += 1


def read_report(stream: Readable, source: str, encoding: str | None = None) -> Reading:
    """`encoding` overrides the one that the report declares."""
    report = _Report(source, encoding)
    fed = 0
    try:
        for piece in pieces(stream, b" "):  # no colour code holds a space
            chunk = _CONTROLS.sub(_GAP.encode(), piece).translate(_RAW_CONTROLS)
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
