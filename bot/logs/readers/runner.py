"""What a CI system says when it, and not a command, ends the job."""

import re
from collections.abc import Iterator

from bot.logs.progress import running_test
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_STOPPED = re.compile(
    r"(?:##\[error\]|Error: )?(?:The (?:action|job|task)\b.* (?:has timed out|exceeded the maximum)"
    r"|The runner has received a shutdown signal|The (?:self-)?hosted runner.* lost communication)"
    r"|ERROR: Job failed: execution took longer|Build timed out \(after|Timeout has been exceeded"
    r"|Too long with no output|No output has been received in the last|The job exceeded the maximum"
)
_CANCELLED = re.compile(r"(?:##\[error\]|Error: )(?:The operation|A task) was cancell?ed")
# A shell reports death by signal N as 128 + N, and `timeout` exits with 124.
_SIGNALLED = re.compile(
    r"(?:##\[error\]|Error: )Process completed with exit code (?:124|13[2-9]|143)\."
)


def read(log: Log) -> Iterator[Sighting]:
    for pattern, weight in ((_STOPPED, 90), (_CANCELLED, 52), (_SIGNALLED, Weight.HINT)):
        for at, _ in log.find(pattern):
            last_words = log.filled(at - 6, at)[-3:]
            test = running_test(log, at)
            yield Sighting(at, range(at, at + 1), weight, "runner", test, last_words, lead_in=6)
