"""A log as clean lines: without colours, secrets, or what CI systems put before each line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, tee

from bot.logs.prefixes import strip_learned
from bot.logs.scan import Block
from bot.masking import masked, masked_together

_MAX_LINE_LENGTH = 1000
_MAX_LINES = 250_000

# It begins with one class of characters, which `re` finds several times as fast as a choice.
_ESCAPES = re.compile(
    r"""[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff^]
    (?: (?: (?<=\x1b) | (?<=\^)\[ ) \[[0-9;:?]*[A-Za-z]  # colours, also as `cat -v` shows them
      | (?<=\x1b) (?: [\]_][^\x07\x1b\n]*(?:\x07|\x1b\\) | \([A-Z] )  # links, titles, times
      | (?<!\^)  # a control by itself
    )""",
    re.VERBOSE,
)
_PANIC = re.compile(r"panicked at |on an `Err` value")
_PREFIXES = re.compile(
    r"""
    (?: (?:[^\t]+\t[^\t]+\t)?  # `gh run view --log` names the job and the step
        \[? (?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d) (?:\.\d+)? Z \]? (?:\ \d\d[OE][+ ]|\ |$)
      | \[? \d\d:\d\d:\d\d \]? \ {1,2}  # Jenkins
    )?
    (?: \#\d+\ \d+\.\d+(?:\ |$)  # docker build
      | [\w.-]+[-_]\d+\ +\|(?:\ |$)  # docker compose
      | [ ]*\[(?:junit|javac|java|exec|testng)\](?:\ |$)  # Ant
      | INTERNALERROR>\ ?  # pytest
      | DEBUG\ util\.py:\d+:\ {1,2}  # mock
      | \[(?:rank|default)\d+\]:\ ?  # torchrun
      | \[\d+,\d+\]<std(?:out|err)>:  # mpirun
      | \([\w.: -]{0,60}pid=\d+[^)]{0,40}\)\ ?  # Ray and vLLM
      | ERROR\ \d\d-\d\d\ [\d:]{8}\ \[[\w./]+:\d+\]\ ?  # vLLM's logger
      | E\d{4}\ [\d:.]+\ +\d+\ [\w./-]+\.py:\d+\](?:\ \[[\d/_]+\])?\ ?  # torch's
      | (?=.*%\|)[^|]{0,80}?\d%\|[^|]*\|\ *[\d.]+\w*/\S+\ \[[^\]]*\](?=\S)  # a progress bar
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
    # The lines in which `until` last found nothing, so that overlapping searches stay linear.
    _searched: dict[re.Pattern[str], range] = field(default_factory=dict, repr=False)

    @classmethod
    def of_blocks(cls, blocks: Sequence[Block]) -> "Log":
        log = cls()
        share = _MAX_LINES
        if sum(block.data.count(b"\n") + block.data.count(b"\r") for block in blocks) > share:
            share //= len(blocks)
        texts = [_ESCAPES.sub("", block.data.decode(errors="replace")) for block in blocks]
        for block, text in zip(blocks, masked_together(texts), strict=True):
            rows = list(_rows(text, block.first_line))
            if len(rows) > share:  # very short lines would fill memory: keep the ends of each block
                del rows[share // 2 : -share // 2]
            log._extend(rows)
        strip_learned(log.lines)
        return log

    @classmethod
    def of_text(cls, text: str) -> "Log":
        log = cls()
        log._extend(_rows(masked(_ESCAPES.sub("", text)), 1))
        return log

    def _extend(self, rows: Iterable[tuple[int, str]]) -> None:
        time = self.times[-1] if self.times else ""
        for number, line in rows:
            if prefix := _PREFIXES.match(line):
                line = line[prefix.end() : prefix.end() + _MAX_LINE_LENGTH].rstrip()
                if prefix["time"] not in (None, time):
                    time = prefix["time"]
            self.lines.append(line)
            self.numbers.append(number)
            self.times.append(time)

    def part(self, lines: range) -> "Log":
        cut = slice(lines.start, lines.stop)
        return Log(self.lines[cut], self.numbers[cut], self.times[cut])

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> str:
        """The line at `index`; empty beyond either end, so that readers can look around freely."""
        return self.lines[index] if 0 <= index < len(self.lines) else ""

    def find(
        self, pattern: re.Pattern[str], start: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, re.Match[str]]]:
        """The lines that begin with `pattern`."""
        start = max(start, 0)
        lines = self.lines if not start and stop is None else self.lines[start:stop]
        places, matches = tee(map(pattern.match, lines))
        return zip(compress(count(start), places), filter(None, matches), strict=True)  # all in C

    def last(self, pattern: re.Pattern[str], stop: int, limit: int) -> re.Match[str] | None:
        """The nearest match before `stop`, at most `limit` lines back."""
        lines = reversed(self.lines[max(stop - limit, 0) : stop])
        return next(filter(None, map(pattern.match, lines)), None)

    def until(self, pattern: re.Pattern[str], start: int, limit: int) -> int:
        """The first line from `start` that begins with `pattern`, at most `limit` lines on."""
        stop = min(start + limit, len(self.lines))
        searched = self._searched.get(pattern, range(0))
        if start not in searched:
            searched = range(start, start)
        found = next((index for index, _ in self.find(pattern, searched.stop, stop)), stop)
        self._searched[pattern] = range(searched.start, max(found, searched.stop))
        return found

    def filled(self, start: int, stop: int) -> list[int]:
        """The lines in this range that are not blank."""
        return [index for index in range(start, stop) if self[index]]


def _rows(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    """A progress bar's redraws are rows of their own, with the number of the line they share."""
    lines = [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")]
    # A terminal's CR LF, saved as two newlines, puts an empty line after every real one.
    doubled = len(lines) > 20 and text.count("\n\n") + text.count("\n\r\n") > 0.4 * len(lines)
    for number, line in enumerate(lines, first_line):
        if doubled and not line and lines[number - first_line - 1]:
            continue
        # Rust prints an error's text on one line, with its line breaks escaped.
        if "\\n" in line and _PANIC.search(lines[number - first_line - 1][-300:] + line[:300]):
            line = re.sub(r"(?:\\n)+", "\r", line)
        for row in line.split("\r"):
            yield number, row
