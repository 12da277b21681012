"""Failures to findings: one for each cause, across tests, shards and jobs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bot.ci.errors import signature
from bot.ci.matching import CATCH_ALLS, cause_key
from bot.diagnosis.causes import Cause, advise, cause_named, classify
from bot.diagnosis.finding import Finding
from bot.lazy_pattern import lazy_pattern
from bot.logs.failure import Failure

_DEVICE_FAULT = "device-memory-fault"
_DEVICE_ERROR = lazy_pattern(
    r"(?i)\b(?:cuda|hip|xpu|cublas|cudnn|cusolver|cufft|miopen|nccl)"
    r"[\w ]{0,20}(?:error|status|fail)"
    r"|AcceleratorError|UR_RESULT_ERROR|CL_OUT_OF_RESOURCES"
)
_ASSERTION = lazy_pattern(r"assert\b|AssertionError\b|Expected equality")
_CAUSE_BY_READER = {"compiler": "build-error", "cmake": "build-error", "lint": "lint"}
_SAMPLE = 25

_Classified = tuple[Failure, Cause | None]
_Key = tuple[str | None, str | None]


def group(sources: Sequence[Sequence[Failure]], rules: Sequence[Cause] = ()) -> list[Finding]:
    """Each source lists its most decisive failure first, and so does the result."""
    classified = [_after_device_fault(list(_classified(each, rules))) for each in sources]
    if len(everything := [each for source in classified for each in source]) == 1:
        return [_finding(everything)]
    groups: defaultdict[_Key, list[_Classified]] = defaultdict(list)
    keys_by_case: dict[object, _Key] = {}
    for rank in zip_longest(*classified):
        for failure, cause in filter(None, rank):
            key = _key(failure, cause)
            if case := _failing_check(failure, cause):
                key = keys_by_case.setdefault(case, key)
            groups[key].append((failure, cause))
    return [_finding(members) for members in groups.values()]


def _classified(failures: Sequence[Failure], rules: Sequence[Cause]) -> Iterator[_Classified]:
    """Once many failures with one error have agreed on a cause, the rest are taken to share it."""
    seen: defaultdict[str | None, list[Cause | None]] = defaultdict(list)
    for failure in failures:
        causes = seen[signature(failure.headline)] if len(failures) > _SAMPLE else []
        if len(causes) == _SAMPLE and all(cause is causes[0] for cause in causes):
            yield failure, causes[0]
        else:
            causes.append(classify(failure, rules) or _by_origin(failure))
            yield failure, causes[-1]


def _by_origin(failure: Failure) -> Cause | None:
    """When no rule knows a message, the tool that printed it may still tell its kind."""
    default = "assertion" if failure.test and failure.reader != "runner" else None
    default = default or ("build-error" if failure.in_build else None)
    return cause_named(_CAUSE_BY_READER.get(failure.reader, default))


def _after_device_fault(failures: list[_Classified]) -> list[_Classified]:
    """A fault leaves the device unusable, so the device errors after it are the same failure."""
    faults = [each for each in failures if each[1] and each[1].id == _DEVICE_FAULT]
    if not faults:
        return failures
    first, fault = min(faults, key=lambda each: (each[0].test is None, each[0].line))
    marked = [
        (failure, fault if _is_aftermath(failure, first) else cause) for failure, cause in failures
    ]
    leader = next(place for place, (_, cause) in enumerate(marked) if cause is fault)
    rest = [each for each in marked[leader:] if each[0] is not first]
    return [*marked[:leader], (first, fault), *rest]


def _is_aftermath(failure: Failure, fault: Failure) -> bool:
    return failure.line > fault.line and bool(_DEVICE_ERROR.search(failure.headline))


def _key(failure: Failure, cause: Cause | None) -> _Key:
    """An assertion's words are few, so its place tells it from others."""
    name = cause.id if cause else None
    key = cause_key(failure, name)
    if failure.frames and name in CATCH_ALLS and _ASSERTION.match(key):
        key = f"{failure.frames[-1].file}:{failure.frames[-1].line} {key}"
    return name, key


def _failing_check(failure: Failure, cause: Cause | None) -> object:
    """What the cases of one test share if they fail one assertion, whatever its message."""
    if failure.test and failure.frames and _ASSERTION.match(failure.headline):
        return failure.test.partition("[")[0], failure.frames[-1], cause and cause.id
    return None


def _finding(members: list[_Classified]) -> Finding:
    failures = tuple(failure for failure, _ in members)
    cause = members[0][1]
    if cause is None:
        return Finding(None, "Unrecognised failure", advise(None, failures), failures)
    return Finding(cause.id, cause.title, advise(cause, failures), failures)
