"""A log as clean lines: without colours, and without what CI systems put before each line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bot.logs.scan import Block

MAX_LINE_LENGTH = 1000

_ESCAPES = re.compile(
    r"(?:\x1b|\^\[)\[[0-9;:?]*[A-Za-z]"
    r"|\x1b[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # links, titles and Buildkite's times
    r"|\x1b\([A-Z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]"
)
_PREFIXES = re.compile(
    r"""
    (?: (?:[^\t]+\t[^\t]+\t)?  # `gh run view --log` names the job and the step
        \[? (?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d) (?:\.\d+)? Z \]? (?:\ \d\d[OE][+ ]|\ |$)
      | \[? \d\d:\d\d:\d\d \]? \ {1,2}  # Jenkins
    )?
    (?: \#\d+\ \d+\.\d+(?:\ |$)  # docker build
      | [\w.-]+[-_]\d+\ +\|(?:\ |$)  # docker compose
      | DEBUG\ util\.py:\d+:\ {1,2}  # mock
      | \[(?:rank|default)\d+\]:\ ?  # torchrun
      | \[\d+,\d+\]<std(?:out|err)>:  # mpirun
      | \([\w.: -]{0,60}pid=\d+[^)]{0,40}\)\ ?  # Ray and vLLM
      | ERROR\ \d\d-\d\d\ [\d:]{8}\ \[[\w./]+:\d+\]\ ?  # a traceback in vLLM's logger
      | E\d{4}\ [\d:.]+\ +\d+\ [\w./-]+\.py:\d+\](?:\ \[[\d/_]+\])?\ ?  # or in torch's
    )*
    """,
    re.VERBOSE,
)


@dataclass
class Log:
    """Lines by index. `numbers` gives their places in the whole log, parts of which are gone."""

    lines: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    times: list[str] = field(default_factory=list)  # UTC, ISO 8601, to the second; or empty

    @classmethod
    def of_blocks(cls, blocks: Iterable[Block]) -> "Log":
        log = cls()
        for block in blocks:
            log._extend(block.data.decode(errors="replace"), block.first_line)
        return log

    @classmethod
    def of_text(cls, text: str, first_line: int = 1) -> "Log":
        log = cls()
        log._extend(text, first_line)
        return log

    def _extend(self, text: str, first_line: int) -> None:
        time = self.times[-1] if self.times else ""
        for number, row in enumerate(plain(text).removesuffix("\n").split("\n"), first_line):
            for line in row.rstrip("\r").split("\r"):
                if prefix := _PREFIXES.match(line):
                    line = line[prefix.end() : prefix.end() + MAX_LINE_LENGTH].rstrip()
                    if prefix["time"] not in (None, time):
                        time = prefix["time"]
                if line or not self.lines or self.lines[-1]:
                    self.lines.append(line)
                    self.numbers.append(number)
                    self.times.append(time)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> str:
        """The line at `index`; empty beyond either end, so that readers can look around freely."""
        return self.lines[index] if 0 <= index < len(self.lines) else ""

    def find(
        self, pattern: re.Pattern[str], start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, re.Match[str]]]:
        """The lines that begin with `pattern`."""
        match, lines = pattern.match, self.lines
        for index in range(max(start, 0), len(lines) if stop is None else min(stop, len(lines))):
            if found := match(lines[index]):
                yield index, found

    def until(self, pattern: re.Pattern[str], start: int, limit: int) -> int:
        """The first line from `start` that begins with `pattern`, at most `limit` lines on."""
        stop = min(start + limit, len(self.lines))
        return next((index for index, _ in self.find(pattern, start, stop)), stop)

    def filled(self, start: int, stop: int) -> Sequence[int]:
        """The lines in this range that are not blank."""
        return [index for index in range(start, stop) if self[index]]


def plain(text: str) -> str:
    """`text` without terminal escapes and control characters."""
    return _ESCAPES.sub("", text)
