"""The lines that say what ran, from all of a log that is too large to keep whole."""

import re2

from bot.logs.scan import Block
from bot.logs.text import Log

_MOST_LINES = 100_000
_LANDMARKS = re2.compile(
    rb"test session starts|collected \d+ item|workers? \[\d+ item|!!! |ERROR collecting"
    rb"|short test summary| in [\d.]+s|Ran \d+ test|FAILED \(|unittest\.loader|ERROR: setUp"
    rb"|tests passed, |tests? from |test result: |Tests(?: run)?: |Executed \d+ out|targets? failed"
    rb"|OK \(skipped| fail \d| passing \(\d|compilation terminated"
    rb"|no issues found|Found \d+ error|checks passed|build stopped|not remade|NO STATUS|Not Run"
    rb"|rest of the tests|first consistent failure|Retrying|HEAD is now at|Secret source"
    rb"|Successfully installed|already satisfied|Building editable| \+ [\w.-]+==\d"
)


class Outline:
    def __init__(self) -> None:
        self._lines: list[Block] = []

    def add(self, block: Block) -> None:
        data, number, done = block.data, block.first_line, 0
        for found in _LANDMARKS.finditer(data):
            if found.start() >= done and len(self._lines) < _MOST_LINES:
                start = data.rfind(b"\n", 0, found.start()) + 1
                number += data.count(b"\n", done, start)
                done = data.find(b"\n", start) + 1 or len(data)
                self._lines.append(Block(block.offset + start, number, data[start:done][:2000]))
                number += 1

    def log(self) -> Log:
        return Log.of_blocks(self._lines)
