"""Finds the root among the Python exceptions of one report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from bot import patterns
from bot.lazy_pattern import lazy_pattern
from bot.logs.text import Log

TRACEBACK = lazy_pattern(
    r"(?P<margin>.*?)(?:Exception Group |Original )?"
    r"Traceback \(most recent call last\):(?: \(RANK \d+\))?$"
)
EXCEPTION = lazy_pattern(
    r"(?:[\w<>]+\.)*(?:\w*(?:Error|Exception|Exit|Interrupt|Warning|Failure|Failed|Timeout)\w*"
    r"|Error in \w+|(?!Note|Hint)[A-Z][a-z]\w+(?=: |$))(?::|$)"
)
OPENING = lazy_pattern(
    r".*Traceback (?<!C\+\+ Traceback )\(most recent call last\):(?: \(RANK \d+\))?$"
)
_HANDLING = "During handling of the above exception"
# These only say that something else failed, whose own words are nearby.
_WRAPPER = (
    r"CalledProcessError|returned non-zero exit status|ChildFailedError|ProcessRaisedException"
    r"|Caused by (?:sample|reference|error) input|(?:raised|exception|error):$|failed!"
    r"|exited with (?:error )?code|Caught \w+ in |_RemoteTraceback|RayTaskError|SystemExit"
    r"|[Ss]ee (?:the )?(?:root cause|stack trace|errors?|logs?|output)s? (?:\(?above|for)"
    r"|ExceptionGroup: |EngineDeadError|exited unexpectedly|Error building extension"
    r"|Error compiling objects|[Cc]ommand (?:.* )?(?:failed|exited)|\.(?:returncode|exitcode)\b"
    r"|failed with (?:exit|return) ?code|ProcessExitedException|assert False$"
    r"|zero exit code but got|failed when called|CheckpointException ranks"
    r"|Terminating process because"
    r"|executing the following cell:$|[Ll]ook (?:at the errors? )?above"
    r"|check (?:the )?(?:stack trace|errors?|logs?|output) above|\bray::\S+\(\) \(pid=|actor died"
    r"|died unexpectedly|(?:[Ss]erver|[Pp]rocess|[Ee]ngine) failed to start|BrokenProcessPool"
    r"|subprocess-exited-with-error|failed-wheel-build|did not (?:run|complete) successfully"
    r"|SignalException: Process|occurred in a subprocess:$|terminated with (?:exit code|signal)"
    # These say nothing at all.
    r"|(?:Error|Exception): (?:INTERNAL: |UNKNOWN: )?(?:[Ee]rror code:? -?\d+"
    r"|[Uu]nknown (?:error|exception)|std::exception|PassManager::run failed|cancelled)\W*$"
)
# What a client or a parent sees when a server or a worker has died, which may have said why.
_SYMPTOM = (
    r"EOFError|BrokenPipeError|queue\.Empty|zmq\.error\.|RemoteDisconnected|TimeoutError(?:$|: RPC)"
    r"|Connection(?:Reset|Refused)Error|APIConnectionError|Internal ?Server ?Error"
    r"|(?i:\b(?:server|worker|engine|(?:sub)?process|actor|child)\w*\b.{0,60}"
    r"\b(?:failed|died|dead|crashed|exited|terminated|not (?:become )?(?:ready|start|healthy)))"
    r"|(?i:(?:waiting for|failed to (?:start|launch)) .{0,30}\b(?:server|worker|engine))"
)
# Programs catch these as a matter of course, and then raise what they mean.
_CONTROL_FLOW = lazy_pattern(
    r"(?:KeyError|StopIteration|AttributeError|IndexError|_?queue\.Empty)\b"
)
# And these, to try another way. What is raised next counts if it is about something else.
_FIRST_TRY = lazy_pattern(r"(?:ModuleNotFound|Import|FileNotFound)Error: ")
_ABOUT_THE_SAME = lazy_pattern(r"(?i)import|install|not found|no such|missing|requires?\b|find")
_FRAME = lazy_pattern(r'\s*File "|\S+:\d+: in ')
_CLEAN_UP = lazy_pattern(
    r"^>?\s*(?:await |with )?(?:[\w.]+[._])?(?:close|destroy|shutdown|clean_?up|tear_?down|rmtree"
    r"|remove|unlink|terminate|kill|stop|release|finish|finalize)\w*\("
)
_BANNER = lazy_pattern(r".*([-=*#~])\1{9}")
_NO_MESSAGE = lazy_pattern(r"[\w.]+:?$")
# Triton, Numba and TT-Metal say where, or in which pass, and only then what is wrong.
_ONLY_WHERE = lazy_pattern(r": at \d+:\d+:|Failed in \w+ mode pipeline|: tt::exception$")
_BEFORE_REASON = lazy_pattern(r"(?:E )?\s*(?:\^+|info:)$|.*Failed in \w+ mode pipeline \(.*\)$")
# These quote the error that they caught, after a line that only says where they caught it.
_INTRODUCTION = lazy_pattern(
    r"(?:in user code|following (?:error|exception)\b.*|Error at driver init):$"
    r"|Exception encountered when calling|failed in the TorchScript interpreter"
)
# TensorFlow prints the stack that defined a graph's node before it says what is wrong with it.
GRAPH_ERROR = "Graph execution error:"
_AFTER_NODE_STACK = lazy_pattern(
    r"(?:E {3,7}|(?!E\b))(?!Detected at |Node: |<stack |\d+ root error)(?:  \(0\) |\S)"
)
# NumPy and CuPy give a page of advice, and Paddle a native stack, and end it with the error.
_ORIGINAL = lazy_pattern(r"(?:E +)?(?:Original error(?: was)?|Error Message Summary):")
_CARET = lazy_pattern(r"\s*\^+$")
_BOILERPLATE = lazy_pattern(
    r"To execute this test|This message can be suppressed|The above exception|During handling"
    r"|Traceback \(|File \"|[-=_*^~ ]+$|##\[|Set TORCH|For debugging consider|Compile with `TORCH"
)


@dataclass(frozen=True)
class Raised:
    """The line that names an exception, and where its message ends."""

    at: int
    stop: int


def raised_in_tracebacks(log: Log, start: int, stop: int) -> list[Raised]:
    """The exceptions that end the tracebacks in this range."""
    starts = [index for index, _ in log.find(OPENING, start, stop)]
    found = []
    for begin, end in zip(starts, [*starts[1:], stop], strict=False):
        if (at := exception_after(log, begin, end)) is not None:
            found.append(Raised(at, end))
    return found


def exception_after(log: Log, traceback: int, stop: int) -> int | None:
    """The exception that ends a traceback. Other output may be mixed in with its frames."""
    opening = TRACEBACK.match(log[traceback])
    margin = len(opening["margin"]) if opening else 0
    for index in range(traceback + 1, stop):
        line = log[index]
        if EXCEPTION.match(line) or EXCEPTION.match(line, margin):
            return index
    return None


def is_wrapper(line: str) -> bool:
    return patterns.found(_WRAPPER, line)


def is_symptom(line: str) -> bool:
    """Whether this error may be all that one process saw of another's."""
    return is_wrapper(line) or patterns.found(_SYMPTOM, line)


def leads_to_more(line: str) -> bool:
    """Whether the point of an exception's message comes after its first line."""
    return is_wrapper(line) or line.endswith((":", "!")) or bool(_INTRODUCTION.search(line))


def root_of(log: Log, chain: Sequence[Raised]) -> tuple[int, list[int]]:
    """The line that states the root cause of a chain of exceptions, and the evidence for it."""
    telling = [each for each in chain if not _only_wraps(log, each)] or chain[:1]
    root = next((each for each in telling[:-1] if _explains(log, each, telling[-1])), telling[-1])
    message = _message(log, root)
    others = [each.at for each in reversed(chain) if each != root]
    quoted = [index for index in message[4:] if _is_cause(log, index)][:1]
    details = [*_syntax_place(log, root), *message[: 4 - len(quoted)], *quoted]
    evidence = [root.at, *others[:1], *details, *others[1:3]]
    return _headline(log, root, message), evidence


def _only_wraps(log: Log, raised: Raised) -> bool:
    """As opposed to quoting a compiler, whose error no other exception of the chain holds."""
    quoted = (log[index] for index in _message(log, raised))
    return is_wrapper(log[raised.at]) and not any(
        re.search(r"\d\)?: (?:fatal )?error", e) for e in quoted
    )


def graph_reason(log: Log, at: int, stop: int) -> int:
    """The line that says why a TensorFlow graph failed, or `at` if none does."""
    return next((index for index, _ in log.find(_AFTER_NODE_STACK, at + 1, stop)), at)


def _headline(log: Log, raised: Raised, message: list[int]) -> int:
    """An exception's first line may only lead up to what is wrong."""
    line, further = log[raised.at], range(raised.at + 1, min(raised.stop, raised.at + 40))
    if line.endswith(GRAPH_ERROR):
        return graph_reason(log, raised.at, raised.stop)
    if is_wrapper(line):
        quotes_a_stack = line.endswith(":") or "ray::" in line
        lines: Sequence[int] = further if quotes_a_stack else message
        return next((index for index in lines if _is_cause(log, index)), raised.at)
    if _INTRODUCTION.search(line):
        quoted = (index for index in further if _is_cause(log, index))
        return next(quoted, message[0] if message else raised.at)
    if _ONLY_WHERE.search(line):
        lines = [index for index in further if _BEFORE_REASON.match(log[index - 1])]
        return next((index for index in lines if _is_said(log, index, raised)), raised.at)
    if _NO_MESSAGE.match(_bare(line)) and line.endswith(":"):
        for at, _ in log.find(_ORIGINAL, further.start, further.stop):
            said = (index for index in range(at + 1, further.stop) if _is_said(log, index, raised))
            return next(said, at) if log[at].endswith(":") else at
        return message[0] if message else raised.at
    return raised.at


def _is_said(log: Log, index: int, raised: Raised) -> bool:
    """Whether this line can be a part of the exception's message."""
    text, marked = _bare(log[index]), log[raised.at].startswith("E ")
    return bool(text) and not _BOILERPLATE.match(text) and (log[index][0] == "E" or not marked)


def _syntax_place(log: Log, raised: Raised) -> list[int]:
    """A syntax error means little without the file and the line that are printed above it."""
    above = range(raised.at - 3, raised.at)
    return list(above) if _CARET.match(log[raised.at - 1]) and "Syntax" in log[raised.at] else []


def _explains(log: Log, raised: Raised, last: Raised) -> bool:
    """Whether an exception says more than those that were raised because of it."""
    line = _bare(log[raised.at])
    if _NO_MESSAGE.match(line) and not line.endswith(":"):
        return False
    handled = any(_HANDLING in log[index] for index in range(raised.at, raised.stop))
    went_on = _FIRST_TRY.match(line) and not _ABOUT_THE_SAME.search(log[last.at])
    is_routine = handled and (_CONTROL_FLOW.match(line) or went_on)
    return not is_routine or _only_cleaned_up(log, range(raised.at, last.at))


def _only_cleaned_up(log: Log, between: range) -> bool:
    """Whether what ran next was no handler, but a `finally` or the end of a `with`."""
    ran = (at for at in between if log[at].startswith(">") or _FRAME.match(log[at - 1]))
    return any(_CLEAN_UP.search(log[at]) or " in __exit__" in log[at - 1] for at in islice(ran, 1))


def _message(log: Log, raised: Raised) -> list[int]:
    """The further lines of an exception's message."""
    lines: list[int] = []
    marked = log[raised.at].startswith("E ")
    for index in log.filled(raised.at + 1, min(raised.stop, raised.at + 40)):
        text = _bare(log[index])
        if not lines and _BANNER.match(text) and not text.startswith(("====", "____")):
            continue
        if _BOILERPLATE.match(text) or (marked and not log[index].startswith("E")):
            break
        if text:
            lines.append(index)
    return lines


def _is_cause(log: Log, index: int) -> bool:
    line = _bare(log[index])
    return bool(re.search(r"\w(?:Error|Exception): |\berror: ", line)) and not is_wrapper(line)


def _bare(line: str) -> str:
    """`line` without pytest's margin, or that of an exception group."""
    return re.sub(r"^(?:E(?: |$))?[\s|]*", "", line)
